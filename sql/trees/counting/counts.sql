-- How many rows of each class have each value, in each open node. Other rows have no node.
SELECT $columns
FROM $cells GROUP BY node, attribute, value, label
