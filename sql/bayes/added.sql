-- The earlier rows' counts, which the model holds, plus those of the new rows.
SELECT $keys, SUM(n) AS n
FROM (
  SELECT $typed, n FROM ($earlier) AS earlier
  UNION ALL
  SELECT $keys, n FROM ($counts) AS counted
) AS together
GROUP BY $keys
