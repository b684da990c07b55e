-- The rows of each class in each category. A condition of a rule can test for a category.
SELECT attribute, category, class_number, SUM(n) AS n
FROM (
  SELECT
    class_number, n,
    $stacked
  FROM $rows
) AS stacked
GROUP BY attribute, category, class_number
ORDER BY attribute ASC, category ASC NULLS LAST, class_number ASC
