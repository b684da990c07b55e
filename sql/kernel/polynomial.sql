-- The polynomial kernel: the dot product in a space of all the products of up to `degree` inputs.
POWER($gamma * $dot_product + 1, $degree)
