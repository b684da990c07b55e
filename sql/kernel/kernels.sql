-- One row against each landmark. The measure is their squared distance or, for a polynomial, their dot product.
WITH landmarks AS (
  $landmarks
), pairs AS (
  SELECT landmarks.*, $measure AS measure
  FROM (SELECT $point) AS queries
  CROSS JOIN landmarks
)
SELECT *, $kernel AS kernel FROM pairs
