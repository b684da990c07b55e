-- Each class's share p of the node, before it is split.
SELECT $keys, SUM(n) / SUM(SUM(n)) OVER (PARTITION BY $keys) AS p
FROM $counts GROUP BY $keys, label
