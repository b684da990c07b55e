-- The size of each term's inputs, by which L-BFGS guesses how far to move its weight.
SELECT term, SUM(x) AS total, SUM(x * x) AS squares
FROM $inputs
GROUP BY term
