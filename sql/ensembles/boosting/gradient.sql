-- The residual, which is minus the gradient of the log loss by a class's log-odds.
CASE WHEN $is_class THEN 1 ELSE 0 END - $p
