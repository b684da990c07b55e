-- Each numeric attribute in up to 1,024 equally filled slices: the largest value in each, and its size.
WITH counts AS (
  $counts
), ranked AS (
  -- The share of the rows that lie below each value.
  SELECT
    column_number, attribute, number, n,
    (SUM(n) OVER (PARTITION BY column_number ORDER BY number ASC ROWS UNBOUNDED PRECEDING) - n)
      / SUM(n) OVER (PARTITION BY column_number) AS share_below
  FROM counts
  WHERE number IS NOT NULL
)
SELECT attribute, MAX(number) AS up_to, SUM(n) AS n
FROM ranked
GROUP BY column_number, attribute, FLOOR(share_below * 1024 + 1e-9)
ORDER BY column_number ASC, up_to ASC
