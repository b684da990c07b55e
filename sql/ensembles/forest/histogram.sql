-- The weight of each class in each bin, for the features that each node has drawn at random.
WITH shuffled AS (
  SELECT node, feature,
    ROW_NUMBER() OVER (PARTITION BY node ORDER BY $random ASC) AS place
  FROM (SELECT DISTINCT node FROM $rows AS placed) AS nodes
  CROSS JOIN ($features) AS features
)
SELECT placed.node, feature, $code AS code, $label, CAST(SUM(placed.weight) AS DOUBLE) AS n
FROM $rows AS placed
JOIN $coded AS coded ON coded.row_id = placed.row_id
-- Every node has a match. LEFT keeps this join, which multiplies the rows, for last.
LEFT JOIN shuffled ON shuffled.node = placed.node AND place <= $per_node
GROUP BY placed.node, feature, $code, $label
