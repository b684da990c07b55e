-- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
-- While they are summed the classes stand side by side, which leaves fewer rows to sort.
SELECT * FROM (
  SELECT $columns,
    $cells
  FROM (
    SELECT $sums
    FROM (
      SELECT $counts
      FROM ordered GROUP BY $keys, place
    ) AS steps
    WINDOW whole AS (PARTITION BY $keys), so_far AS (PARTITION BY $keys ORDER BY place ASC NULLS LAST)
  ) AS summed
) AS by_class WHERE total > 0 AND place IS NOT NULL
