-- The values that a large share of the rows have, with their weight in each class.
WITH counts AS (
  $counts
), shares AS (
  SELECT attribute, number, label, n,
    SUM(row_count) OVER same_value AS row_count,
    SUM(n) OVER same_value AS weight,
    SUM(n) OVER (PARTITION BY attribute) AS total
  FROM counts
  WHERE number IS NOT NULL
  WINDOW same_value AS (PARTITION BY attribute, number)
)
SELECT attribute, number, label, CAST(n AS DOUBLE) AS n
FROM shares
WHERE weight >= $share * total AND row_count >= $fewest
ORDER BY attribute ASC, number ASC
