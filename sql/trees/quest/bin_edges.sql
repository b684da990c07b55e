-- The rows are counted by bin, and a bin stands for its upper edge.
SELECT node, attribute, up_to AS value, label, n
FROM numbers LEFT JOIN $bins AS bins ON bins.column_number = attribute AND bins.bin = value
