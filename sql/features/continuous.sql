-- The numeric attributes that have many values, none of which is common.
WITH counts AS (
  $counts
)
SELECT attribute
FROM counts
WHERE number IS NOT NULL
GROUP BY attribute
HAVING COUNT(*) > $few AND MAX(n) < $common * SUM(n)
