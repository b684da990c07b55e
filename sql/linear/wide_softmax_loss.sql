-- As softmax_loss.sql, but with a column per class until the odds are summed, which saves sorting the rows.
WITH margins AS (
  SELECT
    *,
    $margins
  FROM $vectors
  $fence
), with_best AS (
  SELECT *, $best AS best
  FROM margins
  $fence
), with_odds AS (
  SELECT
    $carried,
    $odds
  FROM with_best
  $fence
), with_total AS (
  SELECT *, $total AS total
  FROM with_odds
  $fence
), by_class AS (
  SELECT
    $carried, total,
    $stacked
  FROM with_total
)
SELECT
  *,
  CASE WHEN class_number = class THEN -LN(p) ELSE 0 END AS loss,
  CASE WHEN class_number = class THEN p - 1 ELSE p END AS error
FROM (SELECT *, GREATEST(odds / total, 1e-100) AS p FROM by_class) AS scored
