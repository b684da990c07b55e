-- The rectified linear unit. Without it, layers of weighted sums would add up to one weighted sum.
GREATEST(0, $weighted_sum)
