-- The rows and their residuals in each node, feature and bin.
SELECT node, feature, code, $sums
FROM (
  SELECT $measures,
    $node AS node,
    $codes
  FROM $rows
  WHERE $learning
) AS stacked
GROUP BY node, feature, code
