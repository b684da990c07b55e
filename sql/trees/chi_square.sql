-- Pearson's chi-square of each attribute's table of values by classes.
--   statistic = sum over cells of (observed - expected)^2 / expected
-- An empty cell has no row here. It adds its expected count, which is what the other cells leave of n.
SELECT $keys,
  SUM((n - expected) * (n - expected) / expected) + SUM(n) - SUM(expected) AS statistic,
  CAST((COUNT(DISTINCT value) - 1) * (COUNT(DISTINCT label) - 1) AS DOUBLE) AS df
FROM (
  -- What a cell would hold if the class did not depend on the value.
  SELECT *,
    SUM(n) OVER (PARTITION BY node, attribute, value) / SUM(n) OVER (PARTITION BY node, attribute)
      * SUM(n) OVER (PARTITION BY node, attribute, label) AS expected
  FROM $counts
) AS cells
GROUP BY $keys
