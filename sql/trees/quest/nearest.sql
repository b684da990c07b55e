-- The cut that the discriminant wants or, if that leaves a side too small, the nearest one that does not.
-- Missing values take the side with the higher Gini gain.
SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY
  CASE WHEN cut > wanted_cut THEN cut - wanted_cut WHEN next_place > wanted_cut THEN -1
    ELSE wanted_cut - next_place END ASC,
  ROUND(gain * 1e9) DESC, ($ties) ASC) = 1 AS chosen
FROM cuts JOIN wanted USING (node, attribute) WHERE next_place IS NOT NULL
