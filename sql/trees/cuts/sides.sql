-- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
SELECT *, SUM(n_here) OVER so_far AS low, SUM(COALESCE(n, 0)) OVER so_far AS n_low$next_place
FROM (SELECT $keys, place, SUM(n) AS n_here FROM $known GROUP BY $keys, place) AS steps
JOIN classes USING ($keys) LEFT JOIN ordered USING ($keys, place, label)
WINDOW so_far AS (PARTITION BY $keys, label ORDER BY place ASC)
