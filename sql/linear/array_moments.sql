-- The mean and the mean square at each place of an array.
SELECT place, SUM($weighted) / $size AS mean, SUM($weighted * coordinate) / $size AS mean_square
FROM (
  SELECT
    $weight,
    $coordinates
  FROM $rows
) AS coordinates
GROUP BY place
ORDER BY place ASC
