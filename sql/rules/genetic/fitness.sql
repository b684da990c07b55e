-- fitness = the mean purity - a price for each condition
WITH purities AS (
  -- The chance that two rows which a rule decides have the same class.
  SELECT
    individual, SUM(n) AS n, SUM(n * n) / (SUM(n) * SUM(n)) AS purity,
    $conditions AS conditions
  FROM $counts
  GROUP BY individual, rule_number
), fitnesses AS (
  SELECT individual, SUM(n * purity) / SUM(n) - $price * SUM(conditions) AS fitness
  FROM purities
  GROUP BY individual
)
SELECT individual, fitness, rule_number, class_number, n
FROM $counts
JOIN fitnesses USING (individual)
ORDER BY individual ASC, rule_number ASC, class_number ASC
