-- The rows so far, with more values.
SELECT $columns
FROM $source
$fence
