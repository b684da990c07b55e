-- Pearson's chi-square of each attribute's table of groups by classes.
--   expected = group size * class total / n
--   statistic = sum over cells of (observed - expected)^2 / expected = sum of observed^2 / expected - n
--   df = (groups - 1) * (classes - 1)
WITH margins AS (
  SELECT
    *,
    $group_size AS group_size,
    $class_totals
  FROM $groups
  WINDOW whole AS (PARTITION BY node, column_number)
)
SELECT
  $keys,
  SUM(group_size) * (SUM($squares / group_size) - 1) AS statistic,
  CAST((COUNT(*) - 1) * (MAX($classes) - 1) AS DOUBLE) AS df
FROM margins
GROUP BY $keys
