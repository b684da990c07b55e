-- ANOVA asks whether the classes differ in their means. Levene's test is the same on |x - class mean|, and
-- so asks whether they differ in spread.
--   F = (squares between classes / (classes - 1)) / (squares within classes / (n - classes))
WITH samples AS (
  SELECT node, column_number, attribute, 'ANOVA' AS test, n, mean, squares, squares AS scale FROM $moments
  UNION ALL
  SELECT
    node, column_number, attribute, 'Levene', n, mean_deviation,
    squares - n * mean_deviation * mean_deviation, squares
  FROM $moments
), centred AS (
  SELECT *, mean - SUM(n * mean) OVER whole / SUM(n) OVER whole AS shift
  FROM samples
  WINDOW whole AS (PARTITION BY node, column_number, test)
), sums AS (
  SELECT
    node, column_number, attribute, test,
    SUM(n * shift * shift) AS between_classes, SUM(squares) AS within_classes, SUM(scale) AS scale,
    CAST(COUNT(*) - 1 AS DOUBLE) AS df, SUM(n) - COUNT(*) AS df_within
  FROM centred
  GROUP BY node, column_number, attribute, test
)
SELECT
  node, column_number, attribute, test,
  -- With no spread inside the classes, F is very large rather than infinite.
  COALESCE(
    between_classes / NULLIF(GREATEST(within_classes, 1e-9 * between_classes), 0) * df_within / df, 0
  ) AS statistic,
  df, df_within
FROM sums
WHERE df > 0 AND (test = 'ANOVA' OR within_classes > 1e-9 * scale)
