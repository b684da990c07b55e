-- The k nearest rows to each query, and any that are as near as the k-th.
WITH pairs AS (
  $pairs
), ranked AS (
  -- A stored point stands for n rows.
  SELECT *, SUM(n) OVER (PARTITION BY point ORDER BY gap ASC ROWS UNBOUNDED PRECEDING) - n AS rows_nearer
  FROM pairs
), limited AS (
  SELECT
    *,
    MIN(gap) OVER (PARTITION BY point) AS first_gap,
    MAX(CASE WHEN rows_nearer < $k THEN gap END) OVER (PARTITION BY point) AS kth_gap
  FROM ranked
)
SELECT
  *,
  $distance AS distance,
  -- For voting by distance: 1 / distance, unless there are exact matches, which then vote alone.
  CASE WHEN first_gap > $noise THEN 1 / $distance WHEN gap <= $noise THEN 1 ELSE 0 END AS closeness
FROM limited
WHERE gap <= kth_gap * (1 + 1e-9) + $noise
