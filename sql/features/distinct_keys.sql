-- Each class's rows, and its distinct values of a key. Only one value in so many is counted.
SELECT label, COUNT(*) AS n, COUNT(DISTINCT CASE WHEN row_hash % $one_in = 0 THEN row_hash END) AS counted
FROM (SELECT label, $row_hash AS row_hash FROM $rows) AS hashed
GROUP BY label
