-- The known values of the attributes that can leave enough rows on each side.
SELECT * FROM (
  SELECT *, SUM(n) OVER whole - MAX(n) OVER whole AS rest, COUNT(*) OVER whole AS places
  FROM $counts
  WHERE category IS NOT NULL OR number IS NOT NULL
  WINDOW whole AS (PARTITION BY node, column_number)
) AS sized
WHERE places > 1 AND rest >= $smallest_leaf
