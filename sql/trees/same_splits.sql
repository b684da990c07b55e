-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT $stop FROM (
  SELECT DISTINCT $split
  FROM $result WHERE chosen WINDOW in_branch AS (PARTITION BY node, $branch)
  UNION ALL $trained
) AS now_and_then GROUP BY $names HAVING COUNT(*) = 1
