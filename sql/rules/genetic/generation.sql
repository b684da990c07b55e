-- For each rule list of a generation, the classes of the rows that each of its rules decides.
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
  FROM $passed
)
SELECT individual, rule_number, class_number, SUM(n) AS n
FROM decided
GROUP BY individual, rule_number, class_number
