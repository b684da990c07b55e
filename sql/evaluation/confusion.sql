-- How often each class was taken for each other, and the losses of those rows.
SELECT
  actual, predicted, COUNT(*) AS n,
  SUM($loss) AS loss,
  SUM($brier) AS brier,
  SUM($cost) AS cost
FROM $scored
GROUP BY actual, predicted
