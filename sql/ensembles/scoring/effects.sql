-- Each move from a node to its child changes the value, and the feature that the node tests gets the credit.
SELECT *
FROM points
JOIN (
  SELECT
    sqlmine_point,
    $totals
  FROM (
    SELECT sqlmine_point, parents.feature, $change AS change
    FROM (SELECT sqlmine_point, $moves FROM $walk) AS moves
    JOIN points USING (sqlmine_point)
    JOIN $nodes AS parents ON parents.node = moves.parent
    JOIN $nodes AS children ON children.node = moves.child
  ) AS changes
  GROUP BY sqlmine_point
) AS summed USING (sqlmine_point)
