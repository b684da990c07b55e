-- The rows that are held out, or the others.
SELECT *
FROM $vectors
JOIN $drawn USING (row_id)
WHERE $condition
