-- A GROUP BY per categorical attribute, in one scan. A NULL category counts the missing values.
SELECT
  $column_number AS column_number,
  $attribute AS attribute,
  $category AS category,
  CAST(NULL AS DOUBLE) AS number, $results
FROM $rows
GROUP BY
  $keys,
  GROUPING SETS ($sets)
