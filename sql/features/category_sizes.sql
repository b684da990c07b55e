-- The categories that have enough rows to stand alone.
SELECT attribute, category, CAST(SUM($rows) AS BIGINT) AS n
FROM $counts
WHERE category IS NOT NULL AND $chosen
GROUP BY attribute, category
HAVING SUM($rows) >= $fewest
