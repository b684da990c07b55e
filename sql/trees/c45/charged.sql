-- A number pays for the cuts that it could choose from: log2(cuts) / rows.
SELECT * FROM (
  SELECT node, attribute, cut, next_place, split_information,
    gain - LOG2(COALESCE(cuts_tried, 1)) / size AS gain
  FROM gains LEFT JOIN best_cuts USING (node, attribute)
) AS corrected
WHERE cut IS NULL OR gain > 1e-6
  OR $is_first
