-- A row per numeric attribute and class: how many values are known, their mean and their variance.
SELECT $keys,
  $summary
FROM $rows
GROUP BY $keys
ORDER BY attribute ASC, $keys
