-- The values of the leaves that each row has reached, added up.
SELECT *
FROM points
JOIN (
  SELECT
    sqlmine_point,
    $totals
  FROM $walk AS walk
  JOIN $nodes AS nodes ON nodes.node = walk.node
  JOIN $firsts AS firsts ON firsts.node = walk.first_leaf
  GROUP BY sqlmine_point
) AS summed USING (sqlmine_point)
