-- A cut after each value. Running sums give the classes on its low and its high side.
SELECT
  node, column_number, attribute, sorted_by, category, place,
  LEAD(place) OVER (PARTITION BY node, column_number, sorted_by ORDER BY place ASC) AS next_place,
  COUNT(*) OVER whole AS places,
  SUM(n) OVER so_far AS low,
  SUM(n) OVER whole - SUM(n) OVER so_far AS high,
  $sides
FROM (
  $lines
) AS ordered
WINDOW
  whole AS (PARTITION BY node, column_number, sorted_by),
  so_far AS (PARTITION BY node, column_number, sorted_by ORDER BY place ASC ROWS UNBOUNDED PRECEDING)
