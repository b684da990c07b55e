-- Chosen columns of every row.
SELECT $columns
FROM $source
