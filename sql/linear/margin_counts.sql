-- The rows of each class at each margin, in 64ths. Platt scaling fits A and B to these counts:
--   P(class) = 1 / (1 + exp(-(A * margin + B)))
WITH rounded AS (
  SELECT
    $margins
  FROM $rows
)
SELECT $keys, $size AS n
FROM rounded
GROUP BY $keys
ORDER BY $order
LIMIT $most
