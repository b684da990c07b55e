-- The intercept, plus each number times its weight, plus the weight that each category picks from a list.
SELECT
  *,
  CASE WHEN class_number = class THEN 1 ELSE -1 END AS y,
  $margin AS margin
FROM $vectors
CROSS JOIN (
  $classes
) AS classes
$fence
