-- Python receives the rows in Arrow batches. ROW_NUMBER() OVER () keeps them in their stored order.
SELECT COUNT($call) AS rows_read, MAX(arrival) AS last_row
FROM (SELECT *, ROW_NUMBER() OVER () AS arrival FROM $rows) AS in_order
