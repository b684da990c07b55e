-- Each row's draw gives its fold.
WITH drawn AS (
  $drawn
)
SELECT
  node,
  $columns,
  draw % $folds AS fold
FROM drawn
