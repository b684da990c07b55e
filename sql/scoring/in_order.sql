-- The rows in the order in which they came.
SELECT
  $columns
FROM $source
ORDER BY $order ASC
