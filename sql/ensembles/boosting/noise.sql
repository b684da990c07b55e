-- A leaf gains residual^2 / hessian. If the residuals in it were random, it would gain this much.
SELECT SUM($squares) * $unit / NULLIF(SUM(hessian), 0) AS noise
FROM $rows
