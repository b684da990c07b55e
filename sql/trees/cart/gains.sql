-- The best cut of each attribute in each open node, and the winner among them.
--   gini = 1 - sum over classes of share^2
--   gain = gini(node) - share(low) * gini(low) - share(high) * gini(high)
WITH cuts AS (
  $cuts
), impurities AS (
  SELECT
    *,
    $node_gini AS node_gini,
    $low_gini AS low_gini,
    $high_gini AS high_gini
  FROM cuts
  WHERE low >= $smallest_leaf AND high >= $smallest_leaf AND high > 0
), gains AS (
  SELECT *, (node_gini - (low * low_gini + high * high_gini) / (low + high))$discount AS gain
  FROM impurities
), best_gains AS (
  SELECT node, column_number, MAX(gain) AS best_gain FROM gains GROUP BY node, column_number
), best_cuts AS (
  -- The lowest cut wins a tie. Among many categories, some subset gains by chance alone, so an attribute
  -- with more than 16 competes with that gain taken off.
  SELECT
    *,
    ROW_NUMBER() OVER (
      PARTITION BY node, column_number ORDER BY sorted_by ASC, place ASC, missing_side ASC
    ) AS tie_place,
    gain - CASE
      WHEN category IS NOT NULL AND places > 16 THEN (places - 1) * node_gini / (low + high)
      ELSE 0
    END AS merit
  FROM gains
  JOIN best_gains USING (node, column_number)
  WHERE gain >= best_gain - 1e-12
), compared AS (
  SELECT *, merit >= MAX(merit) OVER (PARTITION BY node) - 1e-12 AS is_best
  FROM best_cuts
  WHERE tie_place = 1
)
SELECT
  node, column_number, attribute, gain, node_gini, low_gini, high_gini,
  place, next_place, category, sorted_by, missing_side, low, high,
  $sides,
  -- The earlier column wins a tie.
  column_number = MIN(CASE WHEN is_best THEN column_number END) OVER (PARTITION BY node) AS chosen
FROM compared
