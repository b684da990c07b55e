-- Each row is kept with some chance, and then stands for 1 / chance rows.
SELECT *
FROM (
  SELECT *, $chance AS chance
  FROM $rows
) AS candidates
WHERE $random < chance
