-- A copy of each row for every tree that learns from it. The real tree holds no fold out.
WITH trees AS (
  $trees
)
SELECT
  trees.tree AS node,
  $columns
FROM $folds AS folds
JOIN trees ON trees.node = folds.node AND trees.held_out <> folds.fold
