-- A threshold is the largest value in the whole table that does not exceed the midpoint of its cut.
WITH cuts AS (
  $cuts
), along AS (
  -- The midpoints, sorted in among the values.
  SELECT CAST(NULL AS INTEGER) AS cut_node, node AS tree, column_number, number AS place, number FROM $values
  UNION ALL
  SELECT node, tree, column_number, midpoint, NULL FROM cuts
), lowered AS (
  SELECT *, MAX(number) OVER (PARTITION BY tree, column_number ORDER BY place ASC) AS threshold FROM along
)
SELECT cut_node AS node, column_number, place AS midpoint, threshold
FROM lowered
WHERE cut_node IS NOT NULL
ORDER BY cut_node ASC
