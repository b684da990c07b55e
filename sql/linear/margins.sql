-- margin = the sum over the terms of weight * input.  y is +1 for a row of the class, and -1 for others.
SELECT
  row_id, $margin,
  $carried,
  CASE WHEN class_number = $own_class THEN 1 ELSE -1 END AS y
FROM (
  SELECT $keys, SUM(w * x) AS margin
  FROM $inputs
  JOIN weights USING (term)
  GROUP BY $keys
) AS sums
JOIN $dots USING ($keys)
JOIN $vectors USING (row_id)
