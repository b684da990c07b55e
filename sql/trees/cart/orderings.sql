-- With two classes in a node, one ordering of the categories holds the best subset. With more, each of the
-- four largest classes gives one to try.
SELECT node, $label AS sorted_by FROM (
  SELECT node, label, COUNT(*) OVER (PARTITION BY node) AS classes, ROW_NUMBER() OVER (
    PARTITION BY node ORDER BY ROUND(SUM(n) * 1e6) DESC, $class_number ASC
  ) AS by_size, RANK() OVER (PARTITION BY node ORDER BY $class_number ASC) AS by_name
  FROM categories GROUP BY node, label
) AS present WHERE CASE WHEN classes > 2 THEN by_size <= 4 ELSE by_name = 1 END
