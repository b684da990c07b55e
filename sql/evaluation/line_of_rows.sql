-- Line the rows up class by class, each class shuffled. Any evenly spaced choice is then stratified.
-- Copies have the same draw, and so share a place.
WITH drawn AS (
  $drawn
)
SELECT *, DENSE_RANK() OVER (ORDER BY $label ASC, draw ASC) AS split_place
FROM drawn
