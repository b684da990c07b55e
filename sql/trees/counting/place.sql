-- The tree so far gives each row its node. The rows of other nodes get a lower number, and drop out.
SELECT * FROM (
  SELECT
    $columns
  FROM $rows
) AS walked
WHERE node >= $first
