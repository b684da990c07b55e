-- The check stands outside any subquery. DuckDB runs those for every row, even one that the caller's CASE skips.
CASE WHEN $check THEN
  $result
END
