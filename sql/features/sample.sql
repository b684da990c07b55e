-- A sample chosen by a hash of each row's contents, so that it does not depend on the rows' order.
SELECT DISTINCT
  $columns
FROM $rows
WHERE $drawn
