-- A row fires a refined rule by its strength so far times its membership of the new term. Without a value,
-- it is shared as the other rows are. What fires only faintly is dropped.
WITH moves AS (
  $moves
), shared AS (
  SELECT
    moves.refined AS rule_number,
    strength * COALESCE($degree, moves.share) AS strength,
    $columns
  FROM $members AS members
  JOIN moves ON moves.rule_number = members.rule_number
)
SELECT * FROM shared WHERE strength > 1e-2 + 1e-9
