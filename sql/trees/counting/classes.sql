-- How many rows of each class there are in each node.
SELECT node, $label, CAST($size AS DOUBLE) AS n
FROM $rows
GROUP BY node, label
ORDER BY node ASC, label ASC
