-- The rows in each bin of each feature. For the prediction, a row is shared among the classes by its probabilities.
SELECT place, bin, SUM(n) AS n
FROM (
  SELECT $cells
  FROM $rows
) AS cells
GROUP BY place, bin
