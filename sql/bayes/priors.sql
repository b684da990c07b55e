-- P(class) = rows of the class / all rows. Priors are never smoothed.
WITH classes AS (
  $classes
)
SELECT label, n AS numerator, SUM(n) OVER () AS denominator, n / SUM(n) OVER () AS prior
FROM classes
ORDER BY label ASC
