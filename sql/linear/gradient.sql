-- The loss's derivative by a weight = the sum over the rows of error * that weight's input.
-- Every row has term 0, so the loss beside it is that of the whole table.
SELECT $keys, SUM($error * x) AS gradient, SUM($loss) AS loss
FROM $errors
JOIN $inputs USING (row_id)
GROUP BY $keys
ORDER BY $order
