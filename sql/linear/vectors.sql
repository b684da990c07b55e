-- A number becomes (value - mean) / standard deviation, and 0 if it is missing. A category becomes its code.
SELECT
  $row_number AS row_id,
  $columns
FROM $rows
