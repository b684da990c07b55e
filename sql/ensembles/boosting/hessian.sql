-- The second derivative of the log loss by a class's log-odds.
$p * (1 - $p)
