-- Every row starts in the root. On a large table, a number is replaced by the number of its bin.
SELECT
  $columns
FROM $rows
