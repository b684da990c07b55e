-- How each two coordinates vary together within the classes, in each fold.
--   covariance = sum of the products of their deviations / degrees of freedom
WITH drawn AS (
  SELECT *, ROW_NUMBER() OVER (ORDER BY $key, $copy) AS sqlmine_place
  FROM $rows
  WHERE $drawn
), cells AS (
  SELECT $fold AS fold, label, sqlmine_place AS row_place,
    $coordinates
  FROM drawn
), means AS (
  SELECT fold, label, place, AVG(coordinate) AS mean, COUNT(*) AS n
  FROM cells
  GROUP BY fold, label, place
), centred AS (
  SELECT fold, place, row_place, n, coordinate - mean AS deviation
  FROM cells
  JOIN means USING (fold, label, place)
), transposed AS (
  -- An array per coordinate, with a number for each row.
  SELECT fold, place, FLOOR((place - 1) / $block) AS block,
    ROUND(SUM(1 - 1 / CAST(n AS DOUBLE))) AS freedom,
    $deviations AS deviations
  FROM centred
  GROUP BY fold, place
)
SELECT a.fold, a.place, b.place AS other_place, a.freedom,
  $product AS product
FROM transposed AS a
JOIN transposed AS b ON a.fold = b.fold AND a.block = b.block AND a.place <= b.place
