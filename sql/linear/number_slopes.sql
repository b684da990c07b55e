-- A number's input is its value. Column number -1 holds the loss, and 0 the slope by the intercept.
SELECT output, column_number, CAST(1 AS DOUBLE) AS code, slope
FROM (
  SELECT
    output,
    $stacked
  FROM slopes
  GROUP BY output
) AS numbers
