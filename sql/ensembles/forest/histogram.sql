-- The weight of each class in each bin, for the features that each node has drawn at random.
WITH shuffled AS (
  SELECT node, feature,
    ROW_NUMBER() OVER (PARTITION BY node ORDER BY $random ASC) AS place
  FROM ($nodes) AS nodes
  CROSS JOIN ($features) AS features
)
SELECT placed.node, feature, $code AS code, label, CAST(SUM(weight) AS DOUBLE) AS n
FROM $rows AS placed
JOIN shuffled ON shuffled.node = placed.node AND place <= $per_node
GROUP BY placed.node, feature, $code, label
