-- No answers unless the model's table was filled completely, and once.
SELECT *
FROM $predicted
WHERE (SELECT CASE WHEN COUNT(*) = $rows THEN 1 ELSE CAST($failure AS INTEGER) END FROM $stored) = 1
