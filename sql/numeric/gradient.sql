-- The total loss, and its slope by each weight.
--   slope by a weight = sum over rows of (the loss's slope by the margin) * (that weight's input)
-- Column number -1 holds the loss, and 0 the slope by the intercept.
WITH slopes AS MATERIALIZED (
  $slopes
)
$sums
