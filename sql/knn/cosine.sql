-- Cosine distance, 1 - cos(angle). Between vectors of length 1, it is half the squared Euclidean distance.
$sum_of_squares / 2
