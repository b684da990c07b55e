-- How much more often a term stands in one class than it would by chance, as a logarithm.
-- The weight of one $row is added to each side, so a rare term says little.
COALESCE(LN(($n_class * SUM(n) OVER fold_terms / NULLIF(SUM($n_class) OVER fold_terms, 0) + $row) / (n + $row)), 0)
