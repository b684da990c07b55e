-- Measure the distance from each query to the stored points that can be among its k nearest.
-- The search compares reduced distances, which rank alike and need no square root.
WITH at_home AS (
  -- The query against the points of its own cell.
  SELECT
    queries.*,
    stored.n,
    $reduced AS reduced
  FROM (SELECT *, $row_number AS point FROM $points) AS queries
  JOIN $stored AS stored ON stored.cell = queries.home
), bounded AS (
  -- The k-th nearest at home. The true k-th neighbour is no farther.
  -- An engine whose MIN can keep k values needs no ranking, and gives every point place 1.
  SELECT
    point,
    $keys,
    $kth * (1 + 1e-8) + $noise AS bound
  FROM (SELECT *, $place AS place FROM at_home) AS ranked
  WHERE place <= $k
  GROUP BY point, $keys
), regions AS (
  -- The bounding box of each 16 cells in a row, which lie close together.
  SELECT
    FLOOR(cell / 16) AS region,
    $box
  FROM $stored
  GROUP BY FLOOR(cell / 16)
), near_regions AS (
  SELECT queries.*, boxes.region
  FROM (SELECT *, $reach * (1 + 1e-9) AS reach FROM bounded) AS queries
  JOIN regions AS boxes
    ON $within_reach
), cells AS (
  SELECT
    cell,
    $box
  FROM $stored
  GROUP BY cell
), reachable AS MATERIALIZED (
  -- The cells whose bounding box comes within the bound.
  -- In this order a cell's points stay in the processor's cache, which makes the next join twice as fast.
  SELECT queries.*, boxes.cell
  FROM near_regions AS queries
  JOIN cells AS boxes
    ON FLOOR(boxes.cell / 16) = queries.region
    AND $within_reach
    AND $reduced_to_box <= queries.bound
  ORDER BY boxes.cell ASC
), compared AS (
  SELECT
    queries.*,
    $stored_columns,
    $reduced AS reduced
  FROM reachable AS queries
  JOIN $stored AS stored ON stored.cell = queries.cell
)
SELECT *, $distance AS distance FROM compared WHERE reduced <= bound
