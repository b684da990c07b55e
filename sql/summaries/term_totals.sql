-- Add up the weights of each row's terms, as its fold has them.
SELECT $row,
  $totals
FROM (
  SELECT $row, fold, $term AS term
  FROM (SELECT $row, fold, $each AS term FROM $rows) AS unnested
) AS found
JOIN $weights USING (fold, term)
GROUP BY $row
