-- For each number and class: the mean, and the squared and absolute deviations from it.
SELECT node, attribute, label, SUM(n) AS n, mean, MIN(value) AS low, MAX(value) AS high,
  SUM(n * (value - mean) * (value - mean)) AS squares,
  SUM(n * ABS(value - mean)) / SUM(n) AS mean_deviation
FROM known_numbers JOIN (
  SELECT node, attribute, label, SUM(n * value) / SUM(n) AS mean
  FROM known_numbers GROUP BY node, attribute, label
) AS means USING (node, attribute, label)
GROUP BY node, attribute, label, mean
