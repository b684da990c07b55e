-- The classes, and how many rows each has.
WITH labelled AS (
  SELECT
    $columns
  FROM $source
)
SELECT
  label,
  $sums
FROM labelled
GROUP BY label
ORDER BY label ASC NULLS FIRST
LIMIT $most
