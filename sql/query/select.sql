-- Chosen columns of chosen rows.
SELECT $columns
FROM $source
WHERE $condition
