-- A row per categorical attribute: enough to recognise constants, identifiers and free text.
WITH categories AS (
  SELECT column_number, attribute, category, SUM($rows) AS n
  FROM $counts
  WHERE category IS NOT NULL
  GROUP BY column_number, attribute, category
)
SELECT
  attribute,
  CAST(SUM(n) AS BIGINT) AS known,
  COUNT(*) AS categories,
  CAST(AVG(LENGTH(category)) AS DOUBLE) AS mean_length,
  CAST(AVG(CASE WHEN category LIKE '% %' THEN 1 ELSE 0 END) AS DOUBLE) AS share_with_spaces
FROM categories
GROUP BY column_number, attribute
ORDER BY column_number ASC
