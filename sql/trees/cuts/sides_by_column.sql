-- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
-- The classes stand side by side, which leaves fewer rows to sort.
SELECT *, $in_all
FROM (
  SELECT $sums
  FROM (
    SELECT $counts
    FROM ordered GROUP BY $keys, place
  ) AS steps
  WINDOW whole AS (PARTITION BY $keys), so_far AS (PARTITION BY $keys ORDER BY place ASC NULLS LAST)
) AS summed WHERE place IS NOT NULL
