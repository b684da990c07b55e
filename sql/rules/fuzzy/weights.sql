-- How strongly the rows of each class fire each rule. A rule's weight for a class is that class's share.
WITH memberships AS (
  SELECT
    $columns
  FROM $rows
  $fence
)
SELECT
  label,
  $sums
FROM memberships
GROUP BY label
