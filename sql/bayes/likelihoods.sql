-- P(category | class) = (rows of the class with that category + smoothing)
--                     / (rows of the class with any category + smoothing * categories)
WITH counts AS (
  SELECT * FROM $counts WHERE category IS NOT NULL AND $chosen
), classes AS (
  $classes
), categories AS (
  SELECT DISTINCT column_number, attribute, category FROM counts
), smoothed AS (
  -- Every category in every class, even where no row has both.
  SELECT
    categories.column_number, categories.attribute, categories.category, classes.label,
    CAST(COALESCE(counts.n, 0) AS DOUBLE) + $smoothing AS numerator
  FROM categories
  CROSS JOIN classes
  LEFT JOIN counts
    ON counts.column_number = categories.column_number
    AND counts.category = categories.category
    AND counts.label = classes.label
)
SELECT
  attribute, category, label, numerator,
  SUM(numerator) OVER in_class AS denominator,
  -- A class in which the attribute is always missing finds each category equally likely.
  COALESCE(
    numerator / NULLIF(SUM(numerator) OVER in_class, 0),
    CAST(1 AS DOUBLE) / COUNT(*) OVER in_class
  ) AS likelihood
FROM smoothed
WINDOW in_class AS (PARTITION BY column_number, label)
ORDER BY column_number ASC, category ASC, label ASC
