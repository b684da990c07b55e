-- A branch per category, or on each side of a number's cut. A NULL outcome holds the rows whose value
-- is missing.
WITH outcomes AS (
  SELECT
    counts.*, cuts.cut, cuts.next_number, cuts.cuts_tried,
    CASE WHEN number > cut THEN '>' WHEN number IS NOT NULL THEN '<=' ELSE category END AS outcome
  FROM $counts AS counts
  LEFT JOIN $cuts AS cuts ON cuts.node = counts.node AND cuts.column_number = counts.column_number
)
SELECT
  node, column_number, attribute, outcome, cut, next_number, cuts_tried,
  $class_counts,
  SUM(n) AS n
FROM outcomes
GROUP BY node, column_number, attribute, outcome, cut, next_number, cuts_tried
