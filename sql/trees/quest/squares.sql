-- The sums of squares between the classes and within them.
SELECT node, attribute, test, SUM(scale) AS scale,
  SUM(n * (mean - grand_mean) * (mean - grand_mean)) AS between_classes, SUM(squares) AS within_classes,
  CAST(COUNT(*) - 1 AS DOUBLE) AS df, SUM(n) - COUNT(*) AS df_within
FROM (
  SELECT *, SUM(n * mean) OVER one_test / SUM(n) OVER one_test AS grand_mean
  FROM samples WINDOW one_test AS (PARTITION BY node, attribute, test)
) AS centred
GROUP BY node, attribute, test
