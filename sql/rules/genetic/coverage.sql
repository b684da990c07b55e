-- The rows of each class that each rule decides.
SELECT rule_number, label, $size AS n
FROM (
  SELECT
    *,
    $first_passed AS rule_number
  FROM $rows
) AS decided
GROUP BY rule_number, label
ORDER BY rule_number ASC, label ASC
