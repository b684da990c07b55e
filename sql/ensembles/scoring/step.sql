-- One step down. The high child comes after the low one, and a leaf leads to itself. A number goes high if it
-- is above the cut; a category if its bit is in `bits` or, among very many, if `marks` has an x at its code.
SELECT
  $carried,
  COALESCE(low_child + CAST($passes AS INTEGER), if_missing) AS node
FROM (
  SELECT walk.*, $value AS tested, cut, by_bits, bits, marks, low_child, if_missing
  FROM $walk AS walk
  JOIN $nodes AS nodes ON nodes.node = walk.node
) AS walk
$fence
