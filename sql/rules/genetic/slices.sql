-- Each category, and each number in about equally filled slices, with its rows in each class. The rules'
-- conditions test for a category, or cut between two slices.
WITH by_label AS (
  $by_label
), by_value AS (
  SELECT
    column_number, attribute, category, number, SUM(n) AS n,
    $class_counts
  FROM by_label
  GROUP BY column_number, attribute, category, number
), sliced AS (
  SELECT
    *,
    CASE WHEN number IS NOT NULL THEN FLOOR(
      (SUM(n) OVER (PARTITION BY column_number ORDER BY number ASC NULLS LAST) - CAST(n AS DOUBLE) / 2)
      / SUM(n) OVER (PARTITION BY column_number) * $slices + 1e-9
    ) END AS slice
  FROM by_value
)
SELECT
  column_number, attribute, category, MIN(number) AS low, MAX(number) AS high,
  $class_sums
FROM sliced
GROUP BY column_number, attribute, category, slice
ORDER BY column_number ASC, slice ASC NULLS LAST, category ASC NULLS LAST
