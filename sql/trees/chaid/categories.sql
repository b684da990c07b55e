-- Each attribute's table of values by classes. A number stands for the interval that ends at it.
SELECT
  column_number, attribute, node, category, number,
  $class_counts
FROM $counts
ORDER BY column_number ASC, node ASC, number ASC NULLS LAST, category ASC NULLS LAST
