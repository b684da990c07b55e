-- Subtree raising, on trial: the tree with each waiting node replaced by its heaviest branch.
-- A row per test, outcome and class. `shared_at` lists the branches that the rows took for want of a value.
WITH RECURSIVE tests AS (
  $tests
), branches AS (
  $branches
), placed AS (
  SELECT
    $node AS node,
    $columns
  FROM $rows
), walk AS (
  SELECT
    placed.node,
    CAST('' AS VARCHAR) AS shared_at,
    $outcome AS outcome,
    $columns
  FROM placed
  JOIN tests ON tests.node = placed.node
  UNION ALL
  -- A row that stopped at a missing value goes on down every branch.
  SELECT
    branches.child,
    CAST(CASE WHEN walk.outcome = $missing THEN CONCAT(shared_at, ' ', branches.child) ELSE shared_at END AS VARCHAR),
    $outcome,
    $columns
  FROM walk
  JOIN branches ON branches.node = walk.node AND branches.outcome = walk.outcome
  JOIN tests ON tests.node = branches.child
)
SELECT node, outcome, shared_at, $label AS label, $size AS n
FROM walk
GROUP BY node, outcome, shared_at, label
ORDER BY node ASC, outcome ASC, shared_at ASC, label ASC
