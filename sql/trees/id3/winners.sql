-- The branches of the attribute that each node splits on.
SELECT branches.*
FROM $branches AS branches
JOIN $scores AS scores ON scores.node = branches.node AND scores.column_number = branches.column_number
WHERE scores.chosen
ORDER BY branches.node ASC, branches.outcome ASC NULLS LAST
