-- Rows that share a key are all drawn or none, so a fair sample has about as many keys as it should have rows.
SELECT COUNT(*) AS n, COUNT(DISTINCT $key) AS different
FROM $rows
