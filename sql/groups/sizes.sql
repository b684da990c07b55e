-- The size of each class, in each group that is large enough for a model of its own.
SELECT part, label, n, row_count
FROM (
  SELECT $by AS part, label, CAST($size AS DOUBLE) AS n, COUNT(*) AS row_count,
    SUM(COUNT(*)) OVER (PARTITION BY $by) AS group_rows
  FROM $rows
  GROUP BY $by, label
) AS classes
WHERE part IS NOT NULL AND group_rows >= $fewest
