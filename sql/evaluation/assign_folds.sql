-- A row's place in the order gives its part.
WITH ordered AS (
  $ordered
)
SELECT
  $part,
  $columns
FROM ordered
