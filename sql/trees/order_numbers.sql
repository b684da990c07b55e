-- A number's place is its value.
SELECT
  node, column_number, attribute, CAST(NULL AS VARCHAR) AS sorted_by, category, number AS place,
  $class_counts,
  n
FROM $counts
WHERE number IS NOT NULL
