-- The rows in the order of their random draws. A table that is sorted by label would otherwise
-- teach one class at a time.
WITH vectors AS (
  $vectors
), drawn AS (
  $drawn
)
SELECT
  draw,
  $columns
FROM drawn
ORDER BY draw ASC
