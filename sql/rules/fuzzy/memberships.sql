-- How much of each class belongs to each term of each attribute, among the rows that fire each rule.
-- A value at 0.3 belongs 0.7 to term 0 and 0.3 to term 1.
WITH stacked AS (
  -- Each row becomes one row per attribute.
  SELECT
    rule_number, strength, label,
    $stacked
  FROM $members
), between_terms AS (
  SELECT
    rule_number, column_number, attribute, label, CAST(FLOOR(place) AS INTEGER) AS lower_term,
    SUM(strength * (1 - (place - FLOOR(place)))) AS to_lower,
    SUM(strength * (place - FLOOR(place))) AS to_upper
  FROM stacked
  WHERE place IS NOT NULL
  GROUP BY rule_number, column_number, attribute, label, FLOOR(place)
), by_term AS (
  SELECT rule_number, column_number, attribute, label, lower_term AS term, to_lower AS n FROM between_terms
  UNION ALL
  SELECT rule_number, column_number, attribute, label, lower_term + 1, to_upper FROM between_terms
)
SELECT
  rule_number, column_number, attribute, term,
  $class_counts
FROM by_term
WHERE n > 0
GROUP BY rule_number, column_number, attribute, term
ORDER BY rule_number ASC, column_number ASC, term ASC
