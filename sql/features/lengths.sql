-- How many rows have an array, whether all are equally long, and how many hold more than finite numbers.
SELECT
  COUNT($length) AS known, MIN($length) AS shortest, MAX($length) AS longest,
  COUNT(CASE WHEN $unreadable THEN 1 END) AS unreadable
FROM (
  $rows
) AS labelled
