-- Where values are missing, each cut is tried with them on either side. The cut after the last value
-- sets them apart from all the others.
WITH known_cuts AS (
  $cuts
), missing AS (
  SELECT *
  FROM $counts
  CROSS JOIN (SELECT 'low' AS missing_side UNION ALL SELECT 'high') AS sides
  WHERE category IS NULL AND number IS NULL
)
SELECT
  known_cuts.node, known_cuts.column_number, known_cuts.attribute, sorted_by, known_cuts.category,
  place, next_place, places, missing_side,
  low + CASE WHEN missing_side = 'low' THEN missing.n ELSE 0 END AS low,
  high + CASE WHEN missing_side = 'high' THEN missing.n ELSE 0 END AS high,
  $sides
FROM known_cuts
LEFT JOIN missing ON missing.node = known_cuts.node AND missing.column_number = known_cuts.column_number
WHERE next_place IS NOT NULL OR missing_side = 'high'
