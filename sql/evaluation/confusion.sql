-- How often each class was taken for each other.
--   loss = -ln(the probability given to the actual class), with a probability of 0 raised to 2.2e-16
SELECT
  actual, predicted, COUNT(*) AS n,
  -SUM(LN(GREATEST($share, 2.220446049250313e-16))) AS loss,
  SUM($cost) AS cost
FROM $scored
GROUP BY actual, predicted
