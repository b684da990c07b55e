-- Only the lighter children are counted. The heaviest is its parent less its siblings.
WITH counted AS (
  $counted
), terms AS (
  $terms
)
SELECT target AS node, column_number, $values, label, SUM(factor * n) AS n
FROM (SELECT * FROM counted UNION ALL SELECT * FROM $above) AS counts
JOIN terms ON terms.source = counts.node
GROUP BY target, column_number, $values, label
HAVING SUM(factor * n) > 0
