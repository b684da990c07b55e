SELECT node, column_number AS attribute, $value AS value, label, n
FROM $counts
WHERE $of_this_kind
