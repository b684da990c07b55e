-- Each query against each stored point. The gap ranks like the distance.
SELECT
  queries.point,
  $columns,
  stored.n,
  $gap AS gap
FROM (SELECT *, $row_number AS point FROM $points) AS queries
CROSS JOIN $stored AS stored
