-- Whichever rows come first.
SELECT
  $columns
FROM $rows
LIMIT $most
