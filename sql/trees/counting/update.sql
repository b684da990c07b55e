-- Each row takes its node's test, and looks its child up in a list that has an item per node and outcome.
UPDATE $rows AS placed SET node = $child
FROM (
  $tests
) AS tests
WHERE tests.node = placed.node
