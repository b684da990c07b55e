-- How many mistakes each attribute would make alone, beside always guessing the largest class.
WITH ranked AS (
  SELECT
    attribute, category, number, label, n,
    SUM(n) OVER (PARTITION BY attribute, label) AS class_size,
    ROW_NUMBER() OVER (PARTITION BY attribute, category, number ORDER BY n DESC, label ASC) AS place
  FROM $counts
), rules AS (
  -- Each value predicts its commonest label. A new rule starts at each category, and where the label changes
  -- along the numbers.
  SELECT
    *,
    CASE
      WHEN place > 1 THEN 0
      WHEN number IS NULL THEN 1
      WHEN label <> LAG(label) OVER (PARTITION BY attribute, place ORDER BY number ASC NULLS LAST) THEN 0.5
      ELSE 0
    END AS rule_cost,
    -- One rule, "any other category", can stand for all the categories that predict the same label.
    SUM(CASE WHEN place = 1 AND category IS NOT NULL THEN 1 ELSE 0 END)
      OVER (PARTITION BY attribute, label) AS alike_categories
  FROM ranked
)
SELECT
  attribute,
  CAST(SUM(n) AS DOUBLE) AS n,
  -- Rules beyond one per class count as mistakes, or a column of distinct values would look perfect.
  CAST(
    SUM(CASE WHEN place > 1 THEN n ELSE 0 END)
    + GREATEST(SUM(rule_cost) - GREATEST(MAX(alike_categories) - 1, 0) - COUNT(DISTINCT label), 0) AS DOUBLE
  ) AS mistakes,
  CAST(SUM(n) - MAX(class_size) AS DOUBLE) AS guess_mistakes
FROM rules
GROUP BY attribute
