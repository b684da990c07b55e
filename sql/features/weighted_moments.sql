-- A row per numeric attribute and class: the weight of its known values, their mean and their variance.
--   mean = sum(weight * x) / sum(weight);  variance = sum(weight * (x - mean)^2) / sum(weight)
WITH stacked AS NOT MATERIALIZED (
  -- Each row becomes one row per attribute.
  SELECT
    $columns
  FROM $rows
), means AS (
  SELECT attribute, $keys, SUM(weight) AS n, SUM(weight * number) / SUM(weight) AS mean
  FROM stacked
  WHERE number IS NOT NULL
  GROUP BY attribute, $keys
)
SELECT attribute, $keys, n, mean, SUM(weight * (number - mean) * (number - mean)) / n AS variance
FROM stacked
JOIN means USING (attribute, $keys)
GROUP BY attribute, $keys, n, mean
ORDER BY attribute ASC, $keys
