-- Each move from a node to its child changes the value, and the feature that the node tests gets the credit.
SELECT *
FROM points
JOIN (
  SELECT
    point,
    $totals
  FROM (
    SELECT point, parents.feature, $change AS change
    FROM (SELECT point, $moves FROM $walk) AS moves
    JOIN points USING (point)
    JOIN $nodes AS parents ON parents.node = moves.parent
    JOIN $nodes AS children ON children.node = moves.child
  ) AS changes
  GROUP BY point
) AS summed USING (point)
