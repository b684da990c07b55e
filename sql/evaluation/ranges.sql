-- A row per part and numeric attribute: how many values are known, and their range.
SELECT
  part,
  $summary
FROM $rows
GROUP BY part
