-- Python receives the rows in Arrow batches. The running count makes one thread read them, in their stored order.
-- ROW_NUMBER() OVER () would not, since DuckDB can number the rows in parallel.
SELECT COUNT($call) AS rows_read, MAX(arrival) AS last_row
FROM (SELECT *, COUNT(*) OVER (ROWS UNBOUNDED PRECEDING) AS arrival FROM $rows) AS in_order
