-- P(category | class) as in bayes/likelihoods.sql, within each group: only its own categories and classes count.
WITH smoothed AS (
  SELECT part, attribute, category, label, COALESCE(n, 0) + $smoothing AS numerator
  FROM (SELECT DISTINCT part, attribute, category FROM $counts WHERE category IS NOT NULL) AS categories
  JOIN (SELECT DISTINCT part, label FROM $counts) AS classes USING (part)
  LEFT JOIN $counts USING (part, attribute, category, label)
)
SELECT part, attribute, category, label, SUM(numerator) OVER in_class AS denominator,
  numerator / SUM(numerator) OVER in_class AS likelihood
FROM smoothed
WINDOW in_class AS (PARTITION BY part, attribute, label)
