-- margin = intercept + the sum over the landmarks of alpha * kernel(row, landmark)
WITH landmarks AS (
  $landmarks
), pairs AS (
  SELECT
    $columns
  FROM (SELECT * FROM $points) AS queries
  CROSS JOIN landmarks
  $fence
), kernels AS (
  SELECT *, $kernel AS kernel FROM pairs
)
SELECT
  $keys,
  $sums
FROM kernels
GROUP BY
  $keys
