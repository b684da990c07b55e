-- Each row's random key gives its fold.
WITH drawn AS (
  $drawn
)
SELECT
  node,
  $columns,
  random_key % $folds AS fold
FROM drawn
