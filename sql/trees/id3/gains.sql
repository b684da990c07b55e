-- Information gain = entropy(node) - sum over branches of share(branch) * entropy(branch).
SELECT node, attribute, MAX(node_entropy) - SUM(n * entropy) / SUM(n) AS gain
FROM branches JOIN nodes USING (node) GROUP BY node, attribute HAVING COUNT(*) > 1
  AND MIN(n) >= $smallest_leaf
