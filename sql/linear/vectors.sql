-- Each number becomes z = (value - mean) / standard deviation. Categories and classes count from 1.
SELECT
  $columns
FROM $rows
