-- Each row becomes one row per attribute, and those are counted.
SELECT attribute, category, label, $n AS n
FROM (
  SELECT $columns,
    $stacked
  FROM $rows
) AS stacked
GROUP BY attribute, category, label
