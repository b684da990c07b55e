-- Order the rows class by class, each class shuffled. Any evenly spaced choice is then stratified.
-- Copies have the same random key, and so share a place.
WITH drawn AS (
  $drawn
)
SELECT *, DENSE_RANK() OVER (ORDER BY $label ASC, random_key ASC) AS split_place
FROM drawn
