-- A copy of each row for every tree that learns from it. The real tree holds no fold out.
WITH trees AS (
  $trees
)
SELECT
  trees.tree AS node,
  $columns
FROM $dealt AS dealt
JOIN trees ON trees.node = dealt.node AND trees.held_out <> dealt.fold
