-- Each row takes its node's test, and looks its child up in a list that has an item per node and outcome.
-- A node's items start at its `split_place`, and the one before them is for a missing value.
-- Rows that reach a finished leaf drop out.
SELECT * FROM (
  SELECT
    $child AS node,
    $columns
  FROM $rows AS placed
  JOIN (
    $tests
  ) AS tests ON tests.node = placed.node
) AS moved
WHERE node > 0
