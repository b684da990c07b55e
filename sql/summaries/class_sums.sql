-- The sum of each coordinate in each fold and class. Divided by n, it is the class's mean.
WITH cells AS (
  SELECT $fold AS fold, $class_number AS class_number, $weight AS weight,
    $coordinates
  FROM $rows
)
SELECT fold, class_number, place, SUM(weight * coordinate) AS total, SUM(weight) AS n
FROM cells
GROUP BY fold, class_number, place
