-- Identical rows are looked up once.
SELECT DISTINCT $keys
FROM $rows
