-- A category's input is 1 in its own rows and 0 in the others, so its gradient is a GROUP BY.
SELECT class, 0 AS loss, term, SUM(error) AS gradient
FROM (SELECT class, $error AS error, $term FROM errors) AS by_term
GROUP BY class, term
