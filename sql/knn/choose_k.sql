-- The Brier score of each k, when a sample of the stored points is judged by the others.
WITH stored AS (
  SELECT *, ROW_NUMBER() OVER (ORDER BY random_key ASC) AS point
  FROM (SELECT *, $random_key AS random_key FROM $points ORDER BY random_key ASC LIMIT $stored) AS drawn
), pairs AS (
  SELECT
    queries.point, stored.point AS neighbour, stored.n,
    $counts,
    CAST($reduced AS REAL) AS reduced
  FROM stored AS queries
  JOIN stored ON stored.point <> queries.point
  WHERE queries.point <= $queries
), ranked AS (
  SELECT
    *,
    SUM(n) OVER (PARTITION BY point ORDER BY reduced ASC, neighbour ASC ROWS UNBOUNDED PRECEDING) - n AS rows_nearer
  FROM pairs
), choices AS (
  $choices
), voted AS (
  SELECT
    k, point,
    $votes
  FROM ranked
  JOIN choices ON rows_nearer < k
  WHERE rows_nearer < $largest
  GROUP BY k, point
)
SELECT k, SUM($squared_error) / SUM(weight) AS brier_score
FROM (SELECT *, $all_votes AS all_votes, $weight AS weight FROM voted JOIN stored USING (point)) AS judged
GROUP BY k
ORDER BY k ASC
