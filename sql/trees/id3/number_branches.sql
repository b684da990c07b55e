-- Cut there, a number is an attribute with two values.
SELECT node, attribute, side AS value, label, SUM(n) AS n
FROM (
  SELECT *, CASE WHEN value > cut THEN '>' WHEN value IS NOT NULL THEN '<=' END AS side
  FROM numbers LEFT JOIN best_cuts USING (node, attribute)
) AS sided
GROUP BY node, attribute, side, label
