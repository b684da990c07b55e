-- What each threshold would give. A long curve is thinned to about the given number of points.
WITH ends AS (
  SELECT label, MAX(tp) AS all_hits, MAX(fp) AS all_misses, MAX(place) AS places
  FROM $ranked
  GROUP BY label
)
SELECT
  label, score AS threshold,
  fp / NULLIF(all_misses, 0) AS false_positive_rate,
  tp / NULLIF(all_hits, 0) AS true_positive_rate,
  tp / (tp + fp) AS "precision"
FROM $ranked
JOIN ends USING (label)
WHERE place = 1 OR (place * $points) % places < $points
ORDER BY label ASC, place ASC
