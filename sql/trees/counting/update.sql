-- Each row takes its node's test, and looks its child up in a list that has an item per node and outcome.
-- A node's items start at its `split_place`, and the one before them is for a missing value.
UPDATE $rows AS placed SET node = $child
FROM (
  $tests
) AS tests
WHERE tests.node = placed.node
