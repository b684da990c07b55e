-- CRIMCOORD gives each category a number: its place on the axis that best separates the classes.
WITH places AS (
  $places
)
SELECT
  node, column_number, attribute, 'CRIMCOORD' AS sorted_by, category, place,
  $class_counts,
  n
FROM $counts
JOIN places USING (node, category)
