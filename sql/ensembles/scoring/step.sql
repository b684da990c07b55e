-- One step down. The high child comes after the low one, and a leaf leads to itself. A number goes high if it
-- is above the cut; a category if its bit is in `bits` or, among very many, if `marks` has an x at its code.
SELECT
  $carried,
  CASE
    WHEN cut IS NULL OR tested IS NULL THEN if_missing
    WHEN tested > cut THEN low_child + 1
    WHEN by_bits > 0 THEN low_child + CAST($bit > 0 AS INTEGER)
    WHEN marks IS NOT NULL THEN low_child + CAST(SUBSTR(marks, $code, 1) = 'x' AS INTEGER)
    ELSE low_child
  END AS node
FROM (
  SELECT walk.*, $value AS tested, cut, by_bits, bits, marks, low_child, if_missing
  FROM $walk AS walk
  JOIN $nodes AS nodes ON nodes.node = walk.node
) AS walk
$fence
