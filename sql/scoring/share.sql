-- A class's probability is its share of all the votes, odds or joint probabilities.
$part / $total
