-- The size of each class in each part.
SELECT part, label, CAST($size AS DOUBLE) AS n, COUNT(*) AS row_count
FROM $rows
GROUP BY part, label
ORDER BY part ASC, label ASC
