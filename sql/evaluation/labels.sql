-- The labels of the scored rows.
SELECT actual, COUNT(*) AS n
FROM $scored
GROUP BY actual
LIMIT $most
