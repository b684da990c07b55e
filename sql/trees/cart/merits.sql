-- Among many categories some subset gains by chance alone, so with over 16 that gain is taken off.
SELECT *, $gain - CASE WHEN places > 16 THEN (places - 1) * impurity / (low + high) ELSE 0 END AS merit
FROM ranked LEFT JOIN (
  SELECT node, attribute, MAX(place) AS places FROM places GROUP BY node, attribute
) AS counted USING (node, attribute)
WHERE cut_rank = 1
