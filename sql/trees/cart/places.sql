-- The categories in order of one class's share. With two classes, the best of all subsets is a cut in this order.
SELECT $keys, value, ROW_NUMBER() OVER (PARTITION BY $keys ORDER BY
  ROUND(1e12 * SUM(CASE WHEN label = $sorted_by THEN n ELSE 0 END) / SUM(n)) DESC, value ASC
) AS place FROM $categories GROUP BY $keys, value
