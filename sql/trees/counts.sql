-- A row per open node, attribute and value, with the number of rows of each class.
$with_placed
SELECT
  node, column_number, attribute, category, number,
  $class_counts,
  CAST(SUM(n) AS DOUBLE) AS n
FROM (
  $by_label
) AS by_label
GROUP BY node, column_number, attribute, category, number
