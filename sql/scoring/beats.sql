-- Of two classes, the second is predicted only if its score is higher. So the first wins a tie.
-- Scores that nearly agree are tied, since sums of doubles differ in their last digits from run to run.
$score > $rival + $tie
