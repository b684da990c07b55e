-- The rows to learn from: the chosen columns, and each row's class as `label`.
SELECT $columns
FROM $source
WHERE $usable
