-- The log loss. p is the probability of the row's actual class: the logistic function of y * margin.
-- error and curvature are the loss's first and second derivatives by the margin.
SELECT *, -LN(p) AS loss, -y * (1 - p) AS error, p * (1 - p) AS curvature
FROM (SELECT *, $p AS p FROM margins) AS scored
