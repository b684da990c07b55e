-- Every attribute in one GROUP BY. A row with neither category nor number counts the missing values.
SELECT
  column_number, attribute, category, number,
  $results
FROM (
  -- Each row becomes one row per attribute.
  SELECT
    $columns
  FROM $rows
) AS stacked
GROUP BY
  $groups
