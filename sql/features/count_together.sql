-- Attributes with few values share one pass over the rows, which counts their combinations.
(
  SELECT $groups, $size AS n
  FROM $rows
  GROUP BY $groups
) AS combinations
