-- Measure the distance from each query to each stored point, and keep the pairs that can be neighbours.
-- A pair holds only the query's number, since its vector would take far longer to copy than to measure.
WITH stored AS MATERIALIZED (
  -- Threads can share this copy, while one alone would read a table of up to 120,000 rows.
  SELECT * FROM $stored
), sampled AS (
  SELECT queries.point, $reduced AS reduced
  FROM $queries AS queries
  CROSS JOIN (SELECT * FROM stored ORDER BY sample_key ASC LIMIT $sample) AS stored
), bounded AS (
  -- The k-th nearest in a sample. The true k-th neighbour is no farther.
  SELECT point, $kth * (1 + 1e-8) + $noise AS bound
  FROM (SELECT *, $place AS place FROM sampled) AS ranked
  WHERE place <= $k
  GROUP BY point
), compared AS (
  SELECT
    queries.point, queries.bound,
    $stored_columns,
    $reduced AS reduced
  FROM (SELECT * FROM $queries JOIN bounded USING (point)) AS queries
  CROSS JOIN stored
  $fence
)
SELECT *, $distance AS distance FROM compared WHERE reduced <= bound
