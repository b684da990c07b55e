-- The rows to be cut: `total` of each class, and `size` in all.
SELECT $keys, label, SUM(n) AS total, SUM(SUM(n)) OVER (PARTITION BY $keys) AS size$missing
FROM ordered GROUP BY $keys, label
