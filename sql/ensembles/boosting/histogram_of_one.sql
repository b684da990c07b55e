-- One feature's residuals in each node and bin.
SELECT node, $feature AS feature, CAST($code AS INTEGER) AS code, $sums
FROM $rows
GROUP BY node, $code
