-- DeLong's variance of the difference between two ROC AUCs on the same rows.
-- A row's placement is the share of the other class that scores lower; a tie counts half.
WITH scores AS (
  SELECT CASE WHEN actual = $positive THEN 1 ELSE 0 END AS hit, $candidate AS a, $active AS b FROM $scored
), placed AS (
  -- Twice the rows of the other class below a row: its mid-rank among all rows, less that within its class.
  SELECT
    hit,
    RANK() OVER (ORDER BY a ASC) + COUNT(*) OVER (ORDER BY a ASC)
      - RANK() OVER (PARTITION BY hit ORDER BY a ASC) - COUNT(*) OVER (PARTITION BY hit ORDER BY a ASC) AS under_a,
    RANK() OVER (ORDER BY b ASC) + COUNT(*) OVER (ORDER BY b ASC)
      - RANK() OVER (PARTITION BY hit ORDER BY b ASC) - COUNT(*) OVER (PARTITION BY hit ORDER BY b ASC) AS under_b,
    COUNT(*) OVER () - COUNT(*) OVER (PARTITION BY hit) AS rivals
  FROM scores
), classes AS (
  SELECT VAR_SAMP(CAST(under_a - under_b AS DOUBLE) / NULLIF(2 * rivals, 0)) / COUNT(*) AS variance
  FROM placed
  GROUP BY hit
)
SELECT CASE WHEN COUNT(variance) = 2 THEN SUM(variance) END AS variance FROM classes
