-- The leaf that a row has reached in each tree, and its values.
SELECT $root AS tree, walk.node AS leaf, $outputs
FROM $walk AS walk
JOIN $nodes AS nodes ON nodes.node = walk.node
ORDER BY tree ASC
