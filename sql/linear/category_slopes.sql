-- A category's input is 1 in its own rows and 0 in the others, so its slope is a GROUP BY.
SELECT output, column_number, number, slope
FROM (
  $by_code
) AS categories
