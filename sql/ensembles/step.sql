-- One step down. `sides` has an x at the code of each category that goes to if_low. A leaf leads to itself.
SELECT
  $carried,
  CASE
    WHEN $value = $missing THEN if_missing
    WHEN $value <= cut THEN if_low
    WHEN sides IS NULL THEN if_high
    WHEN SUBSTR(sides, CAST($value AS INTEGER), 1) = 'x' THEN if_low
    ELSE if_high
  END AS node
FROM $walk AS walk
LEFT JOIN $nodes AS nodes ON nodes.node = walk.node
$fence
