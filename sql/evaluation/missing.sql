-- A row per feature: how many of the rows to be scored have a value, and how many have one that training never saw.
SELECT
  $summary
FROM $rows
