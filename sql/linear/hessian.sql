-- The loss's second derivative by two weights = the sum over the rows of curvature * both inputs.
-- It is symmetric, so half is enough. Rows with next to no curvature are skipped.
SELECT
  $keys,
  a.term, b.term AS other_term, SUM($curvature * a.x * b.x) AS hessian
FROM $errors AS errors
JOIN $inputs AS a ON a.row_id = errors.row_id
JOIN $inputs AS b ON b.row_id = errors.row_id AND b.term <= a.term
WHERE curvature > $negligible
GROUP BY
  $keys,
  a.term, b.term
ORDER BY
  $keys ASC,
  a.term ASC, b.term ASC
