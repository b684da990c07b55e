-- The bootstrap: each tree weighs a row by how often it drew it. About a third are never drawn.
SELECT node, row_values, label, $weight AS weight
FROM (
  SELECT *,
    $copies AS copies
  FROM (
    SELECT *, $random AS luck
    FROM $rows
    CROSS JOIN ($trees) AS trees
  ) AS drawn
  WHERE $in_share
) AS counted
WHERE copies > 0
