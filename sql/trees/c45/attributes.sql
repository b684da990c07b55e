-- Numbers closer than `resolution` count as equal: 1e-5, or less for a column of very small numbers.
-- An attribute with a category for nearly every row gains by chance, so it stays out of the average gain.
WITH attributes AS (
  SELECT
    node AS tree, column_number, attribute,
    1e-5 * LEAST(COALESCE(MAX(number) / 2 - MIN(number) / 2, 0.5), 0.5) * 2 AS resolution,
    COUNT(category) < 0.3 * SUM(n) AS few_valued
  FROM $values
  GROUP BY node, column_number, attribute
)
SELECT
  tree, column_number, attribute, resolution,
  few_valued OR COUNT(CASE WHEN few_valued THEN 1 END) OVER (PARTITION BY tree) = 0 AS averaged
FROM attributes
