-- Cuts each numeric feature into bins. Half of the cuts share out the distinct values, and
-- half the rows. The arcsine makes the bins thinner in the tails, where rare classes often sit.
WITH counts AS (
  SELECT feature, number, COUNT(*) AS n
  FROM (SELECT $numbers FROM $rows) AS stacked
  WHERE number IS NOT NULL
  GROUP BY feature, number
), ranked AS (
  SELECT feature, number,
    ((ROW_NUMBER() OVER so_far) - 1) / CAST(COUNT(*) OVER whole AS DOUBLE) AS values_below,
    ((SUM(n) OVER so_far) - n) / CAST(SUM(n) OVER whole AS DOUBLE) AS rows_below
  FROM counts
  WINDOW whole AS (PARTITION BY feature), so_far AS (PARTITION BY feature ORDER BY number ASC)
)
SELECT feature, MIN(number) AS lowest, MAX(number) AS highest
FROM ranked
GROUP BY feature, FLOOR($half * values_below + 1e-9), FLOOR($bins * ASIN(SQRT(rows_below)) / PI())
ORDER BY feature ASC, lowest ASC
