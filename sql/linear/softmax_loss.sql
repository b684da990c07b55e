-- The log loss of several classes. p is each class's probability, by the softmax.
-- error and curvature are the loss's first and second derivatives by the margin.
SELECT
  *,
  CASE WHEN y = 1 THEN -LN(p) ELSE 0 END AS loss,
  CASE WHEN y = 1 THEN p - 1 ELSE p END AS error,
  p * (1 - p) AS curvature
FROM (
  SELECT *, odds / SUM(odds) OVER (PARTITION BY row_id) AS p
  FROM (
    -- Subtracting the row's best margin keeps EXP from overflowing.
    SELECT *, EXP(GREATEST(margin - MAX(margin) OVER (PARTITION BY row_id), -300)) AS odds
    FROM margins
  ) AS against_best
) AS scored
