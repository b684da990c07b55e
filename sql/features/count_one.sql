-- One GROUP BY per attribute. A row with neither category nor number counts the missing values.
SELECT
  $column_number AS column_number, $attribute AS attribute,
  $category AS category, $number AS number,
  $results
FROM $rows
GROUP BY $groups
