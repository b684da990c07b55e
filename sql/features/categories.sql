-- A row per categorical attribute: its categories, and enough to recognise constants, identifiers and free text.
WITH counts AS (
  $counts
), categories AS (
  SELECT
    COUNT(*) OVER (PARTITION BY column_number) <= $most AS are_few,
    column_number, attribute, category, SUM($rows) AS n, MAX($rows) AS in_commonest_class
  FROM counts
  GROUP BY column_number, attribute, category
)
SELECT
  attribute,
  CAST(SUM(CASE WHEN category IS NULL THEN 0 ELSE n END) AS BIGINT) AS known,
  COUNT(category) AS categories,
  CAST(AVG(LENGTH(category)) AS DOUBLE) AS mean_length,
  CAST(AVG(CASE WHEN category LIKE '% %' THEN 1 WHEN category IS NOT NULL THEN 0 END) AS DOUBLE)
    AS share_with_spaces,
  CAST(SUM(n - in_commonest_class) AS BIGINT) AS fewest_mistakes,
  ARRAY_AGG(category) FILTER (
    WHERE category IS NOT NULL
    AND $listed
  ) AS levels
FROM categories
GROUP BY column_number, attribute
ORDER BY column_number ASC
