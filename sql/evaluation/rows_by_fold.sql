-- A copy of each row for every fold that learns from it. Each fold's tree starts from its own root.
WITH folds AS (
  $folds
)
SELECT
  folds.node,
  $columns
FROM $rows AS parts
JOIN folds ON parts.part BETWEEN folds.first_part AND folds.last_part AND parts.part <> folds.tested_part
