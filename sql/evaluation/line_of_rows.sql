-- Line the rows up class by class, each class shuffled. Any evenly spaced choice is then stratified.
WITH drawn AS (
  $drawn
)
SELECT *, ROW_NUMBER() OVER (ORDER BY $label ASC, draw ASC) AS split_place
FROM drawn
