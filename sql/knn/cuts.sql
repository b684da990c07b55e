-- Each large cell is cut at the mean of the axis along which its points spread most.
WITH axes AS (
  SELECT
    cell,
    COUNT(*) AS points,
    $summary
  FROM $points
  GROUP BY cell
), ranked AS (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY cell ORDER BY spread DESC, axis ASC) AS place
  FROM axes
  WHERE points > $largest AND spread > 0
)
SELECT cell, axis, cut
FROM ranked
WHERE place = 1
ORDER BY cell ASC
