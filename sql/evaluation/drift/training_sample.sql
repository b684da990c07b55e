-- One in so many of the training rows, whatever their order. Identical rows are thinned together.
SELECT *
FROM (
  SELECT
    $columns,
    FLOOR((COUNT(*) + $hash % $step) / CAST($step AS DOUBLE)) AS sqlmine_copies
  FROM $rows
  GROUP BY $columns
) AS thinned
WHERE sqlmine_copies > 0
