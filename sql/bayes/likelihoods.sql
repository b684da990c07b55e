-- P(category | class) = (rows of the class with that category + smoothing)
--                     / (rows of the class with any category + smoothing * categories)
WITH counts AS (
  $counts
), smoothed AS (
  -- Every category in every class, even where no row has both.
  SELECT attribute, category, label, COALESCE(n, 0) + $smoothing AS numerator
  FROM (SELECT DISTINCT attribute, category FROM counts WHERE category IS NOT NULL) AS categories
  CROSS JOIN (SELECT DISTINCT label FROM counts) AS classes
  LEFT JOIN counts USING (attribute, category, label)
)
SELECT *, SUM(numerator) OVER in_class AS denominator,
  numerator / NULLIF(SUM(numerator) OVER in_class, 0) AS likelihood
FROM smoothed
WINDOW in_class AS (PARTITION BY attribute, label)
ORDER BY attribute ASC, category ASC, label ASC
