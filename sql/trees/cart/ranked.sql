-- Each attribute's cuts, the best first. The lowest cut wins a tie.
-- With the keys in one pair of brackets, DuckDB finds the first without sorting.
SELECT *, ROW_NUMBER() OVER (PARTITION BY node, attribute
  ORDER BY (-ROUND($gain * 1e12), $ties) ASC) AS cut_rank FROM cuts
