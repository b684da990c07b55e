-- What each leaf needs for its Newton step. Held-out rows, if they are counted, are node -1.
--   leaf value = learning rate * residual / (hessian + l2)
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
