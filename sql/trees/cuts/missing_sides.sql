-- Where values are missing, each cut is tried with them on either side. The cut after the last value
-- sets them apart from all the others.
SELECT $keys, place, next_place, $totals, size,
  CASE WHEN missing > 0 THEN side END AS missing_side,
  low + CASE WHEN side = 'low' THEN missing ELSE 0 END AS low,
  $n_low
FROM sides CROSS JOIN (SELECT 'low' AS side UNION ALL SELECT 'high') AS tried
WHERE CASE
  WHEN side = 'low' THEN missing > 0 AND next_place IS NOT NULL
  ELSE missing > 0 OR next_place IS NOT NULL
END
