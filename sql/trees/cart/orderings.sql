-- With two classes in a node, one order of the categories holds the best subset. With more, each of the
-- largest classes gives an order to try.
SELECT node, label AS sorted_by FROM (
  SELECT node, label, COUNT(*) OVER in_node AS classes, MIN(label) OVER in_node AS first_class$by_size
  FROM categories GROUP BY node, label WINDOW in_node AS (PARTITION BY node)
) AS present WHERE (classes > 2 OR label = first_class)
  AND by_size <= $most
