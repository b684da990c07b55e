-- How many rows of each part have each category.
SELECT attribute, category, part, CAST(SUM($rows) AS BIGINT) AS n
FROM $counts
GROUP BY attribute, category, part
