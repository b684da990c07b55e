-- Each query against the stored points that can be among its k nearest. The gap ranks like the distance.
WITH at_home AS (
  -- The query against the points of its own cell.
  SELECT
    queries.*,
    stored.n,
    $gap AS gap
  FROM (SELECT *, $row_number AS point FROM $points) AS queries
  JOIN $stored AS stored ON stored.cell = queries.home
), home_ranked AS (
  SELECT *, SUM(n) OVER (PARTITION BY point ORDER BY gap ASC ROWS UNBOUNDED PRECEDING) AS rows_so_far
  FROM at_home
), bounded AS (
  -- The k-th nearest at home. The true k-th neighbour is no farther.
  SELECT
    point,
    $keys,
    gap * (1 + 2e-9) + $noise AS bound
  FROM home_ranked
  WHERE rows_so_far >= $k AND rows_so_far - n < $k
), boxes AS (
  SELECT
    cell,
    $box
  FROM $stored
  GROUP BY cell
), reachable AS MATERIALIZED (
  -- The cells whose bounding box comes within the bound.
  SELECT queries.*, boxes.cell
  FROM (SELECT *, $reach * (1 + 1e-9) AS reach FROM bounded) AS queries
  JOIN boxes
    ON $within_reach
    AND $gap_to_box <= queries.bound
), compared AS (
  SELECT
    queries.point,
    queries.bound,
    $columns,
    stored.n,
    $gap AS gap
  FROM reachable AS queries
  JOIN $stored AS stored ON stored.cell = queries.cell
)
SELECT * FROM compared WHERE gap <= bound
