-- How far a column's vectors spread, in all and between the classes. Each figure is a sum over the coordinates.
WITH grouped AS (
  SELECT place, label, $size AS n, AVG(coordinate) AS mean, VAR_POP(coordinate) AS variance
  FROM (SELECT $keys, $coordinates FROM $rows) AS numbers
  GROUP BY place, $keys
), centred AS (
  SELECT
    *,
    SUM(n * mean) OVER (PARTITION BY place) / SUM(n) OVER (PARTITION BY place) AS centre,
    SUM(n * mean) OVER (PARTITION BY place, label) / SUM(n) OVER (PARTITION BY place, label) AS class_centre
  FROM grouped
), places AS (
  SELECT
    SUM(n * (variance + POWER(mean - centre, 2))) / SUM(n) AS variance,
    SUM(n * POWER(class_centre - centre, 2)) / SUM(n) AS separation,
    MAX(ABS(centre)) AS size
  FROM centred
  GROUP BY place
)
SELECT SUM(variance) AS variance, SUM(SQRT(variance)) AS deviation, SUM(separation) AS separation, MAX(size) AS size
FROM places
