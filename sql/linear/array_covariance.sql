-- How the places of an array vary together in a sample. Each place becomes an array over the sampled rows.
WITH places AS MATERIALIZED (
  SELECT place, AVG(coordinate) AS mean, $gathered AS numbers
  FROM (SELECT row_id, $coordinates FROM $sample) AS coordinates
  GROUP BY place
)
SELECT a.place, b.place AS other_place, $dot / $size - a.mean * b.mean AS covariance
FROM places AS a
CROSS JOIN places AS b
WHERE b.place <= a.place
