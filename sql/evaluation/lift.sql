-- Take the top tenth of the rows by a class's probability, then two tenths, and so on.
--   lift = the share of the class that they capture / their share of the rows
WITH tenths AS (
  $tenths
), tops AS (
  SELECT label, tenth, MAX(tp) AS all_hits, MAX(tp + fp) * tenth / 10 AS taken
  FROM (SELECT label, MAX(tp) AS tp, MAX(fp) AS fp FROM $ranked GROUP BY label) AS ends
  CROSS JOIN tenths
  GROUP BY label, tenth
), captures AS (
  -- Where the top ends among tied rows, it takes an even share of them.
  SELECT
    tops.label, CAST(tenth AS DOUBLE) / 10 AS share_of_rows,
    (tp - hits * (tp + fp - taken) / (hits + misses)) / NULLIF(all_hits, 0) AS captured
  FROM $ranked AS ranked
  JOIN tops ON taken <= tp + fp AND taken > tp + fp - hits - misses AND tops.label = ranked.label
)
SELECT *, captured / share_of_rows AS lift
FROM captures
ORDER BY label ASC, share_of_rows ASC
