-- The same sums as in gradient.sql, for a table too large to be given a row per term.
WITH errors AS MATERIALIZED (
  $errors
)
SELECT
  class, SUM($loss) AS loss,
  $numbers
FROM errors
GROUP BY class
UNION ALL $categories
