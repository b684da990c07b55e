-- Each row goes down the trial tree that did not see it.
WITH trees AS (
  $trees
), unseen AS (
  SELECT
    trees.tree AS node,
    $columns
  FROM $folds AS folds
  JOIN trees ON trees.node = folds.node AND trees.held_out = folds.fold
), placed AS (
  SELECT
    $leaf AS node,
    $columns
  FROM unseen
)
$counts
