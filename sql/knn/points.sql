-- Identical rows are stored once. All start in cell 1.
SELECT
  1 AS cell,
  $values,
  $coordinates,
  $counts,
  COUNT(*) AS n
FROM $rows
GROUP BY
  $groups
