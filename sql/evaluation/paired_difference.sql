-- Two models on the same rows. What makes a row hard for both cancels in the difference.
WITH differences AS (
  SELECT CAST($candidate - $active AS DOUBLE) AS difference FROM $scored
)
SELECT
  COUNT(*) AS n, AVG(difference) AS mean, VAR_SAMP(difference) AS variance,
  COUNT(CASE WHEN difference > 0 THEN 1 END) AS above,
  COUNT(CASE WHEN difference < 0 THEN 1 END) AS below
FROM differences
