-- The vocabulary: the terms that stand in enough rows, numbered from the commonest.
SELECT ROW_NUMBER() OVER (ORDER BY COUNT(*) DESC, term ASC) AS code, term, COUNT(*) AS row_count
FROM (
  SELECT $term AS term
  FROM (SELECT $each AS term FROM $rows) AS unnested
) AS once_per_row
GROUP BY term
HAVING COUNT(*) >= $fewest
ORDER BY code ASC
LIMIT $most
