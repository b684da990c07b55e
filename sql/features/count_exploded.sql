-- The numbers in one GROUP BY, and the categories in another. A NULL item counts the missing values.
SELECT
  $column_number AS column_number,
  $attribute AS attribute,
  $category AS category, $number AS number,
  $results
FROM (
  -- Each row becomes one row per attribute.
  SELECT
    $columns
  FROM $rows
) AS exploded
GROUP BY $groups
