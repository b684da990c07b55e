-- Each different row once, with how often it occurs. The classes count from 1.
SELECT
  $row_number AS row_id,
  $columns,
  $class_number AS class_number, CAST($size AS DOUBLE) AS n
FROM $rows
GROUP BY
  $groups
