-- How many rows have an array, and whether all the arrays are equally long.
SELECT COUNT($length) AS known, MIN($length) AS shortest, MAX($length) AS longest
FROM (
  $rows
) AS labelled
