-- Each tree gets each row as often as a draw with replacement would give it: about a third of them never.
WITH trees AS (
  $trees
), drawn AS (
  SELECT *, $luck AS luck
  FROM $rows
  CROSS JOIN trees
)
SELECT
  node,
  $columns,
  $weight * $copies AS weight
FROM drawn
WHERE NOT $never
