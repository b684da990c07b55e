-- A class is predicted if its score reaches the bar: a threshold, or the best of the other classes' scores.
-- The classes are tried in order, so the first wins a tie. With costs, a score is minus the expected cost.
$score >= $bar - $tie
