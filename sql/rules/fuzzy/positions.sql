-- A feature's terms stand at 0, 1, 2 and so on, and a value lies on one of them or between two.
SELECT
  1 AS rule_number, $weight AS strength, label,
  $positions
FROM $rows
