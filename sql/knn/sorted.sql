-- Sort by distance, and find the k-th. It is NULL for the rows that come before it.
SELECT *, NTH_VALUE(distance, $k) OVER (PARTITION BY point ORDER BY $nearest_first) AS kth_distance
FROM $distances
