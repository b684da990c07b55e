-- Each number becomes z = (value - mean) / standard deviation. Categories and classes count from 1.
SELECT
  $row_number AS row_id,
  $columns
FROM $rows
