-- Each row keeps the leaf that it reached, and starts at the root of a tree in the other half.
SELECT
  $carried,
  node AS first_leaf, node_0 + $half AS node
FROM $walk AS walk
