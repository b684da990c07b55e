-- Each row goes down the trial tree that did not see it.
WITH trees AS (
  $trees
), unseen AS (
  SELECT
    trees.tree AS node,
    $columns
  FROM $dealt AS dealt
  JOIN trees ON trees.node = dealt.node AND trees.held_out = dealt.fold
)
SELECT
  $leaf AS node,
  $columns
FROM unseen
