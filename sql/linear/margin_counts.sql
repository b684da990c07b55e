-- The rows of each class at each margin, in 64ths. Platt scaling fits a logistic curve to these counts.
WITH rounded AS (
  SELECT
    $margins,
    class_number, weight
  FROM $rows
)
SELECT
  $keys,
  SUM(weight) AS n
FROM rounded
GROUP BY $keys
ORDER BY $order ASC
LIMIT $most
