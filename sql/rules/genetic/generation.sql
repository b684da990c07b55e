-- For every rule list of a generation, the classes of the rows that each of its rules decides.
-- A rule needs some bits. The last rule of a list needs none, and so takes the rows that are left.
WITH rules AS (
  $rules
), lists AS (
  $lists
), passed AS MATERIALIZED (
  SELECT kind_of_row, rule_number
  FROM $marked
  JOIN rules
    ON $passes_all
), decided AS (
  -- The first rule that a row passes decides it.
  SELECT individual, kind_of_row, MIN(place) AS place
  FROM passed
  JOIN lists USING (rule_number)
  GROUP BY individual, kind_of_row
), by_label AS (
  SELECT individual, place, label, SUM(n) AS n
  FROM decided
  JOIN $marked USING (kind_of_row)
  GROUP BY individual, place, label
)
SELECT
  individual, place,
  $class_counts
FROM by_label
GROUP BY individual, place
ORDER BY individual ASC, place ASC
