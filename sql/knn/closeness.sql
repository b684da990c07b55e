-- A vote counts 1 / distance, unless there are exact matches, which then vote alone.
SELECT
  *,
  CASE
    WHEN MIN(distance) OVER (PARTITION BY point) > $zero THEN 1 / distance
    WHEN distance <= $zero THEN 1
    ELSE 0
  END AS closeness
FROM $sorted
