-- One row, by its place.
SELECT $columns
FROM $source
LIMIT 1 OFFSET $skipped
