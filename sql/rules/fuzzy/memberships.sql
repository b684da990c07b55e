-- The degree, from 0 to 1, to which each row belongs to each term of each column.
SELECT *
FROM (
  SELECT
    row_id,
    $stacked
  FROM $rows
) AS degrees
WHERE degree IS DISTINCT FROM 0
