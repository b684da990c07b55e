-- No value is missing, and a cut after the last value would separate nothing.
WITH known_cuts AS (
  $cuts
)
SELECT *, CAST(NULL AS VARCHAR) AS missing_side
FROM known_cuts
WHERE next_place IS NOT NULL
