-- A summary of each part, such as the range of each numeric attribute.
SELECT
  part,
  $summary
FROM $rows
GROUP BY part
