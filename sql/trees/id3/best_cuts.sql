-- Each number's cut with the highest gain. The lowest cut wins a tie.
SELECT node, attribute, MIN(cut) AS cut, MIN(next_place) AS next_place, MAX(tried) AS cuts_tried
FROM cuts JOIN (
  SELECT node, attribute, MAX(gain) AS best_gain, COUNT(*) AS tried FROM cuts GROUP BY node, attribute
) AS best USING (node, attribute)
WHERE gain >= best_gain - $tie
GROUP BY node, attribute
