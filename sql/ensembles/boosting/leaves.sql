-- What each leaf needs for its Newton step. Held-out rows, if they are counted, are node -1.
--   leaf value = learning rate * residual / (hessian + l2)
-- In a symmetric tree, l2 pulls a leaf towards its parent's value instead of towards 0.
SELECT
  node,
  $sums
FROM (
  SELECT *,
    $node AS node
  FROM $rows
) AS placed
GROUP BY node
ORDER BY node ASC
