-- The categories of each winning attribute. Those up to the cut's place form the low side.
WITH chosen AS (
  $chosen
)
SELECT node, attribute, category, place
FROM $ordered
JOIN chosen USING (node, column_number, sorted_by)
ORDER BY node ASC, place ASC
