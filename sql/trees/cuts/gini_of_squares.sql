-- Size times Gini impurity, from the sum of the squares of the classes' counts.
$size - $squares / $size
