-- The rows are counted by bin, and a bin stands for its upper edge.
SELECT
  counts.column_number, counts.attribute, category, bins.up_to AS number,
  $results
FROM (
  $counts
) AS counts
LEFT JOIN $bins AS bins ON bins.column_number = counts.column_number AND bins.bin = counts.number
