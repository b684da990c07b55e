-- Each value makes a branch. Its entropy says how mixed its classes are.
SELECT node, attribute, value, SUM(n) AS n, $entropy AS entropy
FROM shares GROUP BY node, attribute, value
