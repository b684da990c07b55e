-- The neighbours, the nearest first.
SELECT
  $keys,
  $reasons AS reasons
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY point ORDER BY distance ASC, $values ASC) AS neighbour
  FROM $sorted
  WHERE $is_neighbour
) AS neighbours
GROUP BY
  $keys
