-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT $columns
FROM winners LEFT JOIN $counts AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
  AND counts.sorted_by = $sorted_by
GROUP BY $groups
ORDER BY $order
