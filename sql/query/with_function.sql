-- The rows of a query, and a Python function of their columns.
SELECT *, $call
FROM (
  $query
) AS statistics
ORDER BY $order
