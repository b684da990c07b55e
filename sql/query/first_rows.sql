-- The first rows in a fixed order.
SELECT * FROM $source ORDER BY $order LIMIT $rows
