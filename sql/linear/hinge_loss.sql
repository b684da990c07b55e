-- The margin should be at least 1 for the class's own rows and at most -1 for others.  loss = shortfall^2
SELECT *, weight * shortfall * shortfall AS loss, 2 * weight * shortfall AS slope
FROM (
  SELECT *, CASE WHEN is_class = 1 THEN LEAST(margin - 1, 0) ELSE GREATEST(margin + 1, 0) END AS shortfall
  FROM margins
) AS hinges
