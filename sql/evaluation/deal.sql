-- A row's place in the line gives its part.
WITH lined_up AS (
  $line
)
SELECT
  $part,
  $columns
FROM lined_up
