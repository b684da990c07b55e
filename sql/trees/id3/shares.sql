-- Each row's share p of its group.
SELECT *, n / SUM(n) OVER (PARTITION BY $keys) AS p FROM $counts
