-- The same sums as in gradient.sql, for a table too large to be given a row per term.
WITH classes AS (
  $classes
), margins AS (
  -- The intercept, plus each number times its weight, plus the weight that each category picks from a list.
  SELECT
    *,
    CASE WHEN class_number = class THEN 1 ELSE -1 END AS y,
    $margin AS margin
  FROM $vectors
  CROSS JOIN classes
  $fence
), errors AS MATERIALIZED (
  $errors
)
SELECT
  class, SUM($loss) AS loss,
  $numbers
FROM errors
GROUP BY class
UNION ALL $categories
