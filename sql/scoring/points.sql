(SELECT DISTINCT $keys FROM $rows) AS points
