-- Node and class as one number, since each key of a GROUP BY has its cost.
SELECT $cell AS cell,
  $columns
FROM (
  $rows
) AS in_open_nodes
