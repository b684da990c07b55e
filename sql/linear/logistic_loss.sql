-- The log loss. p is the probability of the row's actual class, by the logistic function.
-- error and curvature are the loss's first and second derivatives by the margin.
SELECT *, -LN(p) AS loss, -y * (1 - p) AS error, p * (1 - p) AS curvature
FROM (SELECT *, 1 / (1 + EXP(LEAST(GREATEST(-y * margin, -700), 700))) AS p FROM margins) AS scored
