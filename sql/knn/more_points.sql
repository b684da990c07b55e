-- The stored points and the new ones. A point that is among both is stored once.
SELECT
  $cell AS cell,
  $sample_key AS sample_key,
  $place,
  $counts,
  CAST(SUM(n) AS BIGINT) AS n
FROM (
  SELECT $earlier FROM $stored
  UNION ALL
  SELECT $columns FROM $points
) AS together
GROUP BY $place
