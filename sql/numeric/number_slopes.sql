-- A number's input is its value.
SELECT output, column_number, CAST(1 AS DOUBLE) AS code, slope
FROM (
  SELECT
    output,
    $stacked
  FROM slopes
  GROUP BY output
) AS numbers
