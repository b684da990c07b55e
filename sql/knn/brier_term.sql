-- One class's part of the squared error, when the share p is predicted for a point with n rows in that class.
-- Over the point's rows, (p - 1)^2 n times and p^2 otherwise add up to this plus n. The n's add up to the weight.
$p * (weight * $p - 2 * $n)
