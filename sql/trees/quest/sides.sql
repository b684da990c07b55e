-- The split at each node's wanted cut or, if that leaves a side too small, the nearest one that does not.
-- Missing values take the side that leaves the lower Gini impurity.
WITH wanted AS (
  $wanted
), cuts AS (
  $cuts
), ranked AS (
  SELECT
    *,
    ROW_NUMBER() OVER (
      PARTITION BY node
      ORDER BY
        CASE WHEN place > wanted_cut THEN place - wanted_cut WHEN next_place > wanted_cut THEN -1 ELSE wanted_cut - next_place END ASC,
        FLOOR(1e9 * (low * $low_gini + high * $high_gini) / (low + high) + 0.5) ASC,
        place ASC,
        missing_side ASC
    ) AS nearness
  FROM cuts
  JOIN wanted USING (node)
  WHERE next_place IS NOT NULL AND low >= $smallest_leaf AND high >= $smallest_leaf AND high > 0
)
SELECT * FROM ranked WHERE nearness = 1 ORDER BY node ASC
