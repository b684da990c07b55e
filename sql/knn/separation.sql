-- How far apart each categorical attribute holds the classes: the variance between classes of its one-hot
-- coordinates.
WITH shares AS (
  SELECT
    attribute, category, CAST(n AS DOUBLE) AS n,
    SUM(n) OVER (PARTITION BY attribute, label) AS class_size,
    SUM(n) OVER (PARTITION BY attribute, category) AS category_size,
    SUM(n) OVER (PARTITION BY attribute) AS everything
  FROM $counts
)
SELECT attribute, SUM(n / everything * (n / class_size - CAST(category_size AS DOUBLE) / everything)) AS separation
FROM shares
GROUP BY attribute
ORDER BY attribute ASC
