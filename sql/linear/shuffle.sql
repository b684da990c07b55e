-- The rows in the order of their random keys. A table that is sorted by label would otherwise
-- teach one class at a time.
WITH vectors AS (
  $vectors
), drawn AS (
  $drawn
)
SELECT
  random_key,
  $columns
FROM drawn
ORDER BY random_key ASC
