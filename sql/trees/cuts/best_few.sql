-- For a lesson: each attribute's best cuts, with the classes on their sides. A missing value has no side here.
SELECT $columns, cut_rank, tried, gain, side, label, SUM(n) AS n
FROM (
  SELECT *, CASE WHEN place <= cut THEN 'low' WHEN place > cut THEN 'high' END AS side
  FROM (
    SELECT *, COUNT(*) OVER (PARTITION BY node, attribute) AS tried,
      ROW_NUMBER() OVER (PARTITION BY node, attribute ORDER BY (-ROUND($gain * 1e12), $ties) ASC) AS cut_rank
    FROM cuts WHERE $is_shown
  ) AS all_cuts JOIN ordered USING ($keys)
  WHERE cut_rank <= CASE WHEN tried <= 12 THEN 12 ELSE 5 END
) AS sided
GROUP BY $columns, cut_rank, tried, gain, side, label
