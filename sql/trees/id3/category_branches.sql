-- A branch per category. A NULL outcome holds the rows whose value is missing.
SELECT
  node, column_number, attribute, category AS outcome,
  $class_counts,
  n
FROM $counts
