-- The fitness of each rule list of a generation, and the classes of the rows that each of its rules decides.
WITH rules AS (
  -- A rule gives its number if the row passes it, and NULL if not.
  SELECT
    class_number, n,
    $rules
  FROM $rows
  $fence
), decided AS (
  -- An individual is a list of rules. The first that a row passes decides it, and rule 0 takes the rest.
  SELECT
    class_number, n,
    $lists
  FROM rules
), counts AS (
  SELECT individual, rule_number, class_number, SUM(n) AS n
  FROM decided
  GROUP BY individual, rule_number, class_number
), purities AS (
  -- The chance that two rows which a rule decides have the same class.
  SELECT
    individual, SUM(n) AS n, SUM(n * n) / (SUM(n) * SUM(n)) AS purity,
    $conditions AS conditions
  FROM counts
  GROUP BY individual, rule_number
), fitnesses AS (
  -- fitness = the mean purity - a price for each condition
  SELECT individual, SUM(n * purity) / SUM(n) - $price * SUM(conditions) AS fitness
  FROM purities
  GROUP BY individual
)
SELECT individual, fitness, rule_number, class_number, n
FROM counts
JOIN fitnesses USING (individual)
ORDER BY individual ASC, rule_number ASC, class_number ASC
