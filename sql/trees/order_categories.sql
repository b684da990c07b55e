-- Categories in order of one class's share of their rows. With two classes, the best of all subsets is
-- a cut along this order.
WITH orderings AS (
  $orderings
)
SELECT
  node, column_number, attribute, sorted_by, category,
  CAST(ROW_NUMBER() OVER (
    PARTITION BY node, column_number, sorted_by
    ORDER BY FLOOR($count / n * 1e12 + 0.5) DESC, category ASC
  ) AS DOUBLE) AS place,
  $class_counts,
  n
FROM $counts
JOIN orderings USING (node)
WHERE category IS NOT NULL
