-- The split that each node takes.
SELECT * FROM $scores WHERE chosen ORDER BY node ASC
