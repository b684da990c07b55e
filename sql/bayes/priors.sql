-- P(class) = rows of the class / all rows. Priors are never smoothed.
SELECT label, $n AS numerator, SUM($n) OVER () AS denominator,
  CAST($n AS DOUBLE) / SUM($n) OVER () AS prior
FROM $rows
GROUP BY label
ORDER BY label ASC
