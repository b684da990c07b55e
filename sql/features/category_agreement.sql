-- How much more often two rows of the same thin category share their class than any two rows do.
--   correlation = agreement / ((classes - 1) * pairs)
WITH sized AS (
  SELECT attribute, label, CAST($rows AS DOUBLE) AS n, SUM($rows) OVER (PARTITION BY attribute, category) AS size
  FROM $counts
  WHERE category IS NOT NULL AND $chosen
), thin AS (
  SELECT *, SUM(n) OVER (PARTITION BY attribute, label) / SUM(n) OVER (PARTITION BY attribute) AS share
  FROM sized
  WHERE size < $thin_below
)
SELECT
  attribute,
  COUNT(DISTINCT label) AS classes,
  SUM(n * ((n - 1) / share - (size - 1)) / size) AS agreement,
  SUM(n * (size - 1) / size) AS pairs,
  SUM(n * (size - 1) / size / size) AS noise
FROM thin
GROUP BY attribute
