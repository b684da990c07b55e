-- The total loss, and its slope by each weight.
--   slope by a weight = sum over rows of (the loss's slope by the margin) * (that weight's input)
WITH outputs AS (
  $outputs
), margins AS (
  -- The intercept, plus each feature times its weight. There is a margin per class, or one for two classes.
  SELECT
    vectors.*, outputs.output,
    CASE WHEN class_number = outputs.own_class THEN 1 ELSE 0 END AS is_class,
    $margin AS margin
  FROM $rows AS vectors
  CROSS JOIN outputs
  $fence
), slopes AS MATERIALIZED (
  $slopes
)
$sums
