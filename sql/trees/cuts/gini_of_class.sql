-- A class has n of `size` rows. Summed over the classes, this is size times their Gini impurity.
$n * (1 - $n / $size)
