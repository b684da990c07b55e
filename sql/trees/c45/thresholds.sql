-- A threshold is the largest value in the whole table that does not exceed the midpoint of its cut.
WITH cuts AS (
  $cuts
), cells AS (
  $cells
), along AS (
  -- The midpoints, sorted in among the values.
  SELECT DISTINCT CAST(NULL AS INTEGER) AS node, tree, column_number, value AS place, value FROM cells
  UNION ALL
  SELECT node, tree, column_number, midpoint, NULL FROM cuts
), lowered AS (
  SELECT *, MAX(value) OVER (PARTITION BY tree, column_number ORDER BY place ASC) AS threshold FROM along
)
SELECT node, column_number, place AS midpoint, threshold
FROM lowered
WHERE node IS NOT NULL
ORDER BY node ASC
