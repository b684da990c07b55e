-- Each neighbour votes for its class.
WITH neighbours AS (
  $neighbours
)
SELECT
  $keys,
  $votes
FROM neighbours
GROUP BY
  $keys
