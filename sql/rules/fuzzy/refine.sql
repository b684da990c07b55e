-- AND is a product: a row fires a refined rule by its strength so far times its membership of the new
-- term. What fires only faintly is dropped.
WITH refinements AS (
  $listed
)
SELECT refined AS rule_number, row_id, class_number, n, strength * $degree AS strength
FROM $firing
JOIN refinements USING (rule_number)
JOIN $memberships USING (row_id, column_number, term)
WHERE strength * $degree > 0.01 + 1e-9
