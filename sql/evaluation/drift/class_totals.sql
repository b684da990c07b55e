-- The sum of each class's probabilities, in the columns of profile.sql.
SELECT place, frequent, CAST(NULL AS DOUBLE) AS low, CAST(NULL AS DOUBLE) AS high, SUM(n) AS n, 0 AS once
FROM (SELECT $cells FROM $scored) AS cells
GROUP BY place, frequent
