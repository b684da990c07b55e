-- How many mistakes each attribute would make alone, beside always guessing the largest class.
WITH ranked AS (
  -- Each value predicts its commonest label.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY attribute, category, number ORDER BY n DESC, label ASC) = 1 AS predicted
  FROM $counts
), rules AS (
  -- A new rule starts at each category, and where the label changes along the numbers.
  SELECT
    *,
    CASE
      WHEN NOT predicted THEN 0
      WHEN number IS NULL THEN 2
      WHEN label <> LAG(label) OVER (PARTITION BY attribute, predicted ORDER BY number ASC NULLS LAST) THEN 1
      ELSE 0
    END AS half_rules
  FROM ranked
), classes AS (
  SELECT
    attribute, SUM(n) AS n, SUM(CASE WHEN predicted THEN 0 ELSE n END) AS wrong, 0.5 * SUM(half_rules) AS rules,
    COUNT(CASE WHEN predicted THEN category END) AS categories
  FROM rules
  GROUP BY attribute, label
)
SELECT
  attribute,
  CAST(SUM(n) AS DOUBLE) AS n,
  -- Rules beyond one per class count as mistakes, or a column of distinct values would look perfect.
  -- One rule, "any other category", can stand for all the categories that predict the same label.
  CAST(SUM(wrong) + GREATEST(SUM(rules) - GREATEST(MAX(categories) - 1, 0) - COUNT(*), 0) AS DOUBLE) AS mistakes,
  CAST(SUM(n) - MAX(n) AS DOUBLE) AS guess_mistakes
FROM classes
GROUP BY attribute
