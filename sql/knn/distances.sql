-- Measure the distance from each query to each stored point.
SELECT queries.*, $stored_columns,
  $distance AS distance
FROM (SELECT *, $row_number AS point FROM $points) AS queries
CROSS JOIN $stored AS stored
