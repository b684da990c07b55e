-- A row per numeric attribute: how many values are known, and their range.
SELECT
  $summary
FROM (
  $rows
) AS labelled
