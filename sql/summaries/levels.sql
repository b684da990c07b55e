-- How many rows have each category.
SELECT attribute, category, COUNT(*) AS n
FROM (SELECT $cells FROM $rows) AS cells
WHERE category IS NOT NULL
GROUP BY attribute, category
