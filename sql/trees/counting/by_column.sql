-- How many rows of each class have each value, in each open node.
SELECT $node, column_number, $values, $label AS label, CAST(n AS DOUBLE) AS n
FROM (
  $counts
) AS by_column
