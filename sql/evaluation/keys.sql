-- How many groups, times or folds there are.
SELECT COUNT(DISTINCT split_key) AS different, COUNT(*) - COUNT(split_key) AS missing
FROM $rows
