-- Each number in about equally filled slices. A condition of a rule can cut between two slices.
WITH stacked AS (
  SELECT
    class_number, n,
    $stacked
  FROM $rows
), ranked AS (
  -- The share of the rows that lie below each value, counting half of those that have it.
  SELECT
    *,
    (SUM(n) OVER (PARTITION BY attribute ORDER BY number ASC NULLS LAST)
      - SUM(n) OVER (PARTITION BY attribute, number) / 2) / SUM(n) OVER (PARTITION BY attribute) AS below
  FROM stacked
)
SELECT attribute, slice, class_number, MIN(number) AS low, MAX(number) AS high, SUM(n) AS n
FROM (SELECT *, $slice AS slice FROM ranked) AS sliced
GROUP BY attribute, slice, class_number
ORDER BY attribute ASC, slice ASC NULLS LAST, class_number ASC
