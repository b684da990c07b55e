-- A cell with k rows or more can bound the distance to any row's k-th neighbour.
SELECT cell
FROM $points
GROUP BY cell
HAVING SUM(n) >= $k
ORDER BY cell ASC
