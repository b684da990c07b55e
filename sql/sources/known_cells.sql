-- The different cells of a column that are not missing.
SELECT DISTINCT $column AS cell
FROM $rows
WHERE $column IS NOT NULL AND NOT LIST_CONTAINS($marks::VARCHAR[], $column)
