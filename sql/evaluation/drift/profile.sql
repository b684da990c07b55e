-- The tenths of each number, and the frequent categories of each categorical feature.
WITH counted AS (
  SELECT place, number, $category AS category, SUM(n) AS n
  FROM (SELECT $cells FROM $rows) AS cells
  GROUP BY place, number, $category
), ranked AS (
  -- Equal numbers share a tenth: the one that holds the middle of their rows.
  SELECT *,
    FLOOR(10 * (SUM(n) OVER (PARTITION BY place ORDER BY number ASC) - n / 2) / SUM(n) OVER (PARTITION BY place)) AS tenth
  FROM counted
  WHERE number IS NOT NULL OR category IS NOT NULL
), named AS (
  SELECT *, CASE WHEN n >= $fewest THEN category END AS frequent
  FROM ranked
)
SELECT place, frequent, MIN(number) AS low, MAX(number) AS high, SUM(n) AS n, COUNT(CASE WHEN n = 1 THEN 1 END) AS once
FROM named
GROUP BY place, frequent, tenth
