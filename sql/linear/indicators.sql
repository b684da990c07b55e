-- Each member of a set is a term, with x = 1 in the rows that have it.
SELECT row_id, $term AS term, CAST(1 AS DOUBLE) AS x
FROM (
  $counts
) AS counts
