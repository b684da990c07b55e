-- Each row, with what was found for its point.
WITH found AS (
  $found
)
SELECT
  scored.*,
  $outputs
FROM $rows AS scored
JOIN found
  ON $same_keys
