-- Every row starts in the root. On a large table, a number becomes its bin's code, and a category its own.
SELECT
  $columns
FROM $rows
