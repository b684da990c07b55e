-- Cell c becomes cells 2c and 2c + 1, on the two sides of its cut.
WITH cuts AS (
  $cuts
)
SELECT
  CASE
    WHEN cuts.cut IS NULL THEN points.cell
    WHEN $coordinate <= cuts.cut THEN 2 * points.cell
    ELSE 2 * points.cell + 1
  END AS cell,
  $columns
FROM $points AS points
LEFT JOIN cuts ON cuts.cell = points.cell
