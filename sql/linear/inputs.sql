-- The input x of each term in each row. Term 0 is the intercept, whose input is 1.
-- A number is one term. Each category is a term too, with x = 1 in its own rows and no entry in others.
SELECT
  row_id,
  $stacked
FROM $vectors
