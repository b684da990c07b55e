-- Each category's share of the rows. A NULL category holds the rows whose value is missing.
SELECT attribute, category, CAST(SUM(n) AS DOUBLE) / SUM(SUM(n)) OVER (PARTITION BY attribute) AS share
FROM $counts
GROUP BY attribute, category
ORDER BY attribute ASC, category ASC NULLS LAST
