-- Each attribute's table of values by classes. A number is counted by the interval that it lies in.
SELECT $columns
FROM $counts WHERE node IS NOT NULL
