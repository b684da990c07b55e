-- The text columns whose first values are mostly JSON objects.
SELECT place
FROM (
  SELECT place, cell
  FROM (SELECT $texts FROM $rows) AS cells
  WHERE TRIM(cell) NOT IN ('', 'null')
  LIMIT $most
) AS head
GROUP BY place
HAVING 2 * COUNT(CASE WHEN $is_object THEN 1 END) >= COUNT(*)
