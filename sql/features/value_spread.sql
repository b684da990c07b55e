-- How coarse each numeric attribute is: its values, the rows of the commonest, and the median gap between neighbours.
WITH counts AS (
  $counts
), gaps AS (
  SELECT attribute, n, number / 2 - LAG(number) OVER (PARTITION BY attribute ORDER BY number ASC) / 2 AS half_gap
  FROM counts
  WHERE number IS NOT NULL
), ranked AS (
  SELECT
    *,
    ROW_NUMBER() OVER (PARTITION BY attribute ORDER BY half_gap ASC NULLS LAST) AS place,
    COUNT(half_gap) OVER (PARTITION BY attribute) AS gaps
  FROM gaps
)
SELECT
  attribute,
  COUNT(*) AS distinct_values,
  CAST(SUM(n) AS DOUBLE) AS n,
  CAST(MAX(n) AS DOUBLE) AS commonest,
  MAX(CASE WHEN 2 * place <= gaps + 1 THEN half_gap END) AS half_gap
FROM ranked
GROUP BY attribute
