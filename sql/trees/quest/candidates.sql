-- The known values of the attributes that can leave enough rows on each side.
SELECT * FROM $counts JOIN (
  SELECT node, attribute
  FROM (SELECT node, attribute, SUM(n) AS n FROM $known GROUP BY node, attribute, value) AS sizes
  GROUP BY node, attribute HAVING COUNT(*) > 1
    AND SUM(n) - MAX(n) >= $smallest_leaf
) AS splittable USING (node, attribute)
WHERE value IS NOT NULL
