-- The log loss of several classes. p is each class's probability by the softmax, kept above 0 for LN.
-- error and curvature are the loss's first and second derivatives by the margin.
SELECT
  *,
  CASE WHEN y = 1 THEN -LN(p) ELSE 0 END AS loss,
  CASE WHEN y = 1 THEN p - 1 ELSE p END AS error,
  p * (1 - p) AS curvature
FROM (
  SELECT *, GREATEST(odds / SUM(odds) OVER (PARTITION BY row_id), 1e-100) AS p
  FROM (
    SELECT *, $odds AS odds
    FROM (SELECT *, MAX(margin) OVER (PARTITION BY row_id) AS best FROM margins) AS with_best
  ) AS with_odds
) AS scored
