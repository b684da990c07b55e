-- How each fold's model did on the rows that it had not seen.
SELECT
  part,
  CAST(COUNT(CASE WHEN predicted = actual THEN 1 END) AS DOUBLE) / COUNT(*) AS accuracy,
  -AVG(LN(GREATEST($share, 2.220446049250313e-16))) AS log_loss,
  AVG($cost) AS cost
FROM $scored
GROUP BY part
ORDER BY part ASC
