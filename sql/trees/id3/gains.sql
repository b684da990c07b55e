-- Information gain of each attribute in each open node.
--   entropy = sum over classes of share * log2(1 / share)
--   gain = entropy(node) - sum over branches of share(branch) * entropy(branch)
WITH branch_entropies AS (
  SELECT
    *,
    $branch_entropy AS entropy
  FROM $branches
), attributes AS (
  -- An attribute is a candidate if it makes two branches or more, and none is too small.
  SELECT
    node, column_number, attribute,
    $class_totals,
    SUM(n) AS n,
    SUM(n * entropy) / SUM(n) AS entropy_after
  FROM branch_entropies
  GROUP BY node, column_number, attribute
  HAVING COUNT(*) > 1 AND MIN(branch_entropies.n) >= $smallest_leaf
), entropies AS (
  SELECT
    node, column_number, attribute,
    $node_entropy AS entropy_before,
    entropy_after,
    entropy_after <= MIN(entropy_after) OVER (PARTITION BY node) + 1e-12 AS is_best
  FROM attributes
)
SELECT
  node, column_number, attribute, entropy_before, entropy_after,
  entropy_before - entropy_after AS gain,
  -- The earlier column wins a tie.
  column_number = MIN(CASE WHEN is_best THEN column_number END) OVER (PARTITION BY node) AS chosen
FROM entropies
