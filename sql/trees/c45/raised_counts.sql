-- Subtree raising, on trial: the tree with each waiting node replaced by its heaviest branch.
-- A row per test at which rows stop, outcome and class.
WITH tests AS (
  $tests
), placed AS (
  SELECT
    $node AS node,
    $columns
  FROM $rows
), tested AS (
  SELECT
    placed.*,
    $outcome AS outcome
  FROM placed
  JOIN tests ON tests.node = placed.node
)
SELECT node, outcome, '' AS shared_at, $label AS label, $size AS n
FROM tested
GROUP BY node, outcome, label
ORDER BY node ASC, outcome ASC, label ASC
