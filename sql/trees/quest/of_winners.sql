-- Only the attribute that each node has chosen.
WITH winners AS (
  $winners
)
SELECT found.*
FROM $rows AS found
JOIN winners ON winners.node = found.node AND winners.column_number = found.column_number
