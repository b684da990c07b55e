-- In how many rows each column has a value.
SELECT
  $summary
FROM (
  $rows
) AS labelled
