-- The values of the leaves that each row has reached, added up.
SELECT *
FROM points
JOIN (
  SELECT
    point,
    $totals
  FROM $walk AS walk
  JOIN $nodes AS nodes ON nodes.node = walk.node
  JOIN $firsts AS firsts ON firsts.node = walk.first_leaf
  GROUP BY point
) AS summed USING (point)
