-- A row per numeric attribute and class: how many values are known, their mean and their variance.
SELECT attribute, $keys, CAST(n AS DOUBLE) AS n, mean, variance
FROM (
  SELECT
    $keys,
    $summary
  FROM $rows
  GROUP BY $keys
) AS moments
ORDER BY attribute ASC, $keys
