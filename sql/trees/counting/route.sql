-- Each row takes its node's test and moves to that child. Rows that reach a finished leaf drop out.
WITH branches AS (
  $branches
), tests AS (
  SELECT DISTINCT node, column_number, cut FROM branches
), tested AS (
  SELECT
    placed.*,
    $outcome AS outcome
  FROM $rows AS placed
  JOIN tests ON tests.node = placed.node
)
SELECT
  branches.child AS node,
  $columns
FROM tested
JOIN branches ON branches.node = tested.node AND branches.outcome = tested.outcome
