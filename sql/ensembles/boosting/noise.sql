-- A leaf gains residual^2 / hessian. If the residuals in it were random, it would gain this much.
SELECT COUNT(*) AS n, SUM($squares) / NULLIF(SUM(hessian), 0) AS noise
FROM $rows
