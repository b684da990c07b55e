-- P(term | class) = (its occurrences in the class + smoothing)
--                 / (those of all terms in the class + smoothing * terms in the vocabulary)
WITH counts AS (
  $counts
), smoothed AS (
  -- Every term in every class, even where no row has both.
  SELECT code, vocabulary.term, label, COALESCE(n, 0) AS n, COALESCE(n, 0) + $smoothing AS numerator
  FROM $vocabulary AS vocabulary
  CROSS JOIN (SELECT DISTINCT label FROM $rows) AS classes
  LEFT JOIN counts USING (code, label)
)
SELECT *, SUM(numerator) OVER in_class AS denominator,
  numerator / NULLIF(SUM(numerator) OVER in_class, 0) AS likelihood
FROM smoothed
WINDOW in_class AS (PARTITION BY label)
ORDER BY code ASC, label ASC
