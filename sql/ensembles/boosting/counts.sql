-- A row per open node, attribute and value. A row counts towards each class by its residual there, so the
-- Gini gain on these counts is the fall in the residuals' squared error.
--   count = (rows + sum of residuals) / classes
$with_placed
SELECT
  node, column_number, attribute, category, number,
  $class_counts,
  CAST(n AS DOUBLE) AS n
FROM (
  $by_value
) AS by_value
