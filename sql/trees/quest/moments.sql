-- For each numeric attribute and class: the mean, and the squared and absolute deviations from it.
WITH by_class AS (
  -- Each value becomes one row per class.
  SELECT
    node, column_number, attribute, number,
    $by_class
  FROM $known
  WHERE number IS NOT NULL
), present AS (
  SELECT * FROM by_class WHERE n > 0
), means AS (
  SELECT node, column_number, label, SUM(n * number) / SUM(n) AS mean
  FROM present
  GROUP BY node, column_number, label
)
SELECT
  node, column_number, attribute, label, SUM(n) AS n, mean,
  SUM(n * (number - mean) * (number - mean)) AS squares,
  SUM(n * ABS(number - mean)) / SUM(n) AS mean_deviation,
  MIN(number) AS low, MAX(number) AS high
FROM present
JOIN means USING (node, column_number, label)
GROUP BY node, column_number, attribute, label, mean
