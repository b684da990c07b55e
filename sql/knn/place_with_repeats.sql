-- The place of the first of the n rows that a stored point stands for, counted from 1.
SUM(n) OVER (PARTITION BY point ORDER BY $distance ASC ROWS UNBOUNDED PRECEDING) - n + 1
