-- The tree so far gives each row its node. A row in a finished leaf gets none.
SELECT * FROM (
  SELECT
    $columns
  FROM $rows
) AS walked
WHERE node IS NOT NULL
