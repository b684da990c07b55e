-- The squared hinge loss. A row costs nothing once y * margin reaches 1; the others are support vectors.
-- error and curvature are the loss's first and second derivatives by the margin.
SELECT
  *,
  slack * slack AS loss,
  -2 * y * slack AS error,
  CASE WHEN slack > 0 THEN 2 ELSE 0 END AS curvature
FROM (SELECT *, GREATEST(0, 1 - y * margin) AS slack FROM margins) AS hinged
