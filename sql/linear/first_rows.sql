-- The first rows of a shuffled table are a random sample.
SELECT
  $columns
FROM $rows
ORDER BY random_key ASC
LIMIT $most
