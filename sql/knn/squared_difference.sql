-- What one feature adds to the sum in the Euclidean distance.
POWER($x - $y, 2)
