-- The sums of the loss, of its slopes (the residuals) and of its curvatures.
--   leaf value = learning rate * residual / (curvature + l2)
WITH placed AS (
  $placed
)
SELECT
  node, held_out, CAST($size AS DOUBLE) AS n,
  $sums
FROM placed
GROUP BY node, held_out
ORDER BY node ASC, held_out ASC
