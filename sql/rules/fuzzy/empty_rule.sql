SELECT 1 AS rule_number, row_id, class_number, n, 1 AS strength
FROM $rows
