-- The p-value is multiplied by the number of ways to merge into so many groups (Bonferroni).
SELECT node, column_number, name AS attribute, members, log_multiplier, statistic, df
FROM tests JOIN attributes ON attributes.at_node = tests.node AND attributes.column_number = tests.attribute
