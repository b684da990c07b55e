-- A copy, so that every later step reads the same rows.
SELECT $columns
FROM $source
