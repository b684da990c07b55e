SELECT $stop
FROM $rows
GROUP BY label
HAVING ABS($size / $trained - 1) > 1e-9
