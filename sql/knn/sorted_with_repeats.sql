-- Sort by distance, and find the k-th. A stored point stands for n rows.
SELECT *, MAX(CASE WHEN place <= $k THEN distance END) OVER (PARTITION BY point) AS kth_distance
FROM (
  SELECT
    *,
    $place AS place
  FROM $distances
) AS counted
