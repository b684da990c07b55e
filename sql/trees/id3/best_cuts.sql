-- For each numeric attribute, the cut that leaves the least entropy. The lowest cut wins a tie.
WITH cuts AS (
  $cuts
), scored AS (
  SELECT
    node, column_number, attribute, place AS cut, next_place AS next_number,
    (
      low * $low_entropy
      + high * $high_entropy
    ) / (low + high) AS entropy_left
  FROM cuts
  WHERE next_place IS NOT NULL AND high > 0
), best AS (
  SELECT node, column_number, MIN(entropy_left) AS least_left, COUNT(*) AS cuts_tried
  FROM scored
  GROUP BY node, column_number
)
SELECT
  node, column_number, attribute,
  MIN(cut) AS cut, MIN(next_number) AS next_number, least_left AS entropy_left, cuts_tried
FROM scored
JOIN best USING (node, column_number)
WHERE entropy_left <= least_left + $tie
GROUP BY node, column_number, attribute, least_left, cuts_tried
