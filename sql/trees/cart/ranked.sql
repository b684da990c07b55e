-- Each attribute's cuts, the best first. The lowest cut wins a tie.
SELECT *, ROW_NUMBER() OVER (PARTITION BY node, attribute
  ORDER BY ROUND($gain * 1e12) DESC, $ties) AS cut_rank FROM cuts
