-- The row, with what was found for it.
SELECT
  scored.*,
  $outputs
FROM $row AS scored
CROSS JOIN (
  $found
) AS found
