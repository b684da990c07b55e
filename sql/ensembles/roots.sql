-- Each row starts at the root of each tree.
SELECT
  point,
  $values,
  roots.node
FROM points
CROSS JOIN (SELECT node FROM $nodes WHERE node <= $trees) AS roots
