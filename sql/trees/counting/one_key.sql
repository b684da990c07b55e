-- Node and class as one number, since each key of a GROUP BY has its cost.
SELECT node * $classes + label AS node_and_label,
  $columns
FROM (
  $rows
) AS in_open_nodes
