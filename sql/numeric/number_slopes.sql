-- A number's input is its value.
SELECT
  column_number, CAST(1 AS DOUBLE) AS code,
  $slopes
FROM (
  SELECT
    $stacked
  FROM slopes
) AS numbers
