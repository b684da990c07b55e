-- A fuzzy count: each row counts by how strongly it fires the rule, times its membership of the term.
SELECT rule_number, column_number, term, class_number, SUM(n * strength * degree) AS n
FROM $firing
JOIN $memberships USING (row_id)
WHERE degree > 0
GROUP BY rule_number, column_number, term, class_number
