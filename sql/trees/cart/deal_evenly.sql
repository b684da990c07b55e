-- Shuffle each class by the draw and deal the rows out in turn, so that the folds get alike shares of it.
WITH drawn AS (
  $drawn
)
SELECT
  node,
  $columns,
  DENSE_RANK() OVER (PARTITION BY node ORDER BY label ASC, draw ASC) % $folds AS fold
FROM drawn
