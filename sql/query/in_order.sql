-- Chosen columns of every row, in a fixed order.
SELECT $columns
FROM $source
ORDER BY $order ASC
