-- A weighted sum of each row's likeness to the landmarks.
--   RBF: likeness = exp(-gamma * squared distance);  polynomial: (gamma * inner product + 1)^degree
WITH landmarks AS (
  $landmarks
), pairs AS (
  SELECT
    $columns,
    $measure AS measure
  FROM (SELECT * FROM $points) AS queries
  CROSS JOIN landmarks
  $fence
), compared AS (
  SELECT *, $likeness AS likeness FROM pairs
)
SELECT
  $keys,
  $sums
FROM compared
GROUP BY
  $keys
