-- The neighbours, the nearest first.
WITH neighbours AS (
  $neighbours
), placed AS (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY point ORDER BY distance ASC, $values ASC) AS place
  FROM neighbours
)
SELECT
  $keys,
  $reasons AS reasons
FROM placed
GROUP BY
  $keys
