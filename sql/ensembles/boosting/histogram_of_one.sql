SELECT node, $feature AS feature, CAST($code AS INTEGER) AS code, $sums
FROM placed
GROUP BY node, $code
