-- Each row starts at the root of each tree.
SELECT *
FROM (
  SELECT
    sqlmine_point,
    $values
  FROM (
    SELECT
      sqlmine_point,
      $known
    FROM points
  ) AS known
  $fence
) AS packed
CROSS JOIN (SELECT node FROM $nodes WHERE node <= $trees) AS roots
