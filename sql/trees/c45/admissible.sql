-- Each side of a cut must hold a tenth of an average class: at least the smallest leaf, and at most 25 rows.
WITH all_cuts AS (
  $cuts
), nodes AS (
  $nodes
)
SELECT all_cuts.*
FROM all_cuts
JOIN nodes ON nodes.node = all_cuts.node
JOIN $attributes AS attributes
  ON attributes.tree = nodes.tree AND attributes.column_number = all_cuts.column_number
WHERE next_place > place + resolution
  AND LEAST(low, high) >= GREATEST(LEAST(0.1 * (low + high) / classes, 25), $smallest) - 1e-6
