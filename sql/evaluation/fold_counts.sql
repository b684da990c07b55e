-- A fold's counts are the sum of its parts' counts, so no row is read again.
SELECT column_number, attribute, category, label, SUM(n) AS n
FROM $counts
WHERE $training
GROUP BY column_number, attribute, category, label
