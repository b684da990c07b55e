-- A row per node, with the number of rows of each class.
WITH placed AS (
  $placed
), by_label AS (
  SELECT node, label, $size AS n FROM placed GROUP BY node, label
)
SELECT
  node,
  $class_counts
FROM by_label
GROUP BY node
ORDER BY node ASC
