-- A row per open node, attribute and value, with the number of rows of each class.
-- Only the lighter children are counted. The heaviest is its parent less its siblings.
WITH counted AS (
  $counted
), terms AS (
  $terms
)
SELECT
  target AS node, column_number, attribute, category, number,
  $sums
FROM (SELECT * FROM counted UNION ALL SELECT * FROM $above) AS counts
JOIN terms ON terms.source = counts.node
GROUP BY target, column_number, attribute, category, number
HAVING SUM(factor * counts.n) > 0
