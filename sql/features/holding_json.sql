-- How many of each text column's first values are JSON objects.
SELECT place, COUNT(*) AS n, COUNT(CASE WHEN $is_object THEN 1 END) AS objects
FROM (
  SELECT place, cell
  FROM (SELECT $texts FROM $rows) AS cells
  WHERE TRIM(cell) NOT IN ('', 'null')
  LIMIT $most
) AS head
GROUP BY place
