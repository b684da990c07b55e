-- A number becomes (value - mean) / standard deviation, and 0 if it is missing. A category becomes its code.
SELECT
  $columns
FROM $rows
