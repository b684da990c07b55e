-- Shuffle each class by the random key and give its rows to the folds in turn, so that they get alike shares of it.
WITH drawn AS (
  $drawn
)
SELECT
  node,
  $columns,
  DENSE_RANK() OVER (PARTITION BY node ORDER BY label ASC, random_key ASC) % $folds AS fold
FROM drawn
