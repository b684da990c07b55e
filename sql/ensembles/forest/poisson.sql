-- How often a draw with replacement takes a row: k times with the chance EXP(-1) / k!.
CASE WHEN $random < EXP(-1) THEN 0 WHEN $random < EXP(-1) * 2 THEN 1
  WHEN $random < EXP(-1) * 5 / 2 THEN 2 WHEN $random < EXP(-1) * 8 / 3 THEN 3
  WHEN $random < EXP(-1) * 65 / 24 THEN 4 ELSE 5 END
