-- The mean log loss of the trees so far.
SELECT held_out, SUM($loss) / $size AS loss
FROM (
  SELECT *, $held_out AS held_out
  FROM $rows
) AS measured
GROUP BY held_out
