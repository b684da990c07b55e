-- The bootstrap: each tree weighs a row by how often it drew it. About a third are never drawn.
SELECT node, row_id, $weight AS weight
FROM (
  -- A draw with replacement takes a row k times with the chance EXP(-1) / k!.
  SELECT *,
    CASE WHEN luck < EXP(-1) THEN 0 WHEN luck < EXP(-1) * 2 THEN 1
      WHEN luck < EXP(-1) * 5 / 2 THEN 2 WHEN luck < EXP(-1) * 8 / 3 THEN 3
      WHEN luck < EXP(-1) * 65 / 24 THEN 4 ELSE 5 END AS copies
  FROM (
    SELECT *, $random AS luck
    FROM $rows
    CROSS JOIN ($trees) AS trees
  ) AS drawn
) AS counted
WHERE copies > 0
