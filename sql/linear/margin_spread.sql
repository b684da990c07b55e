-- The variance of the margins, summed over the classes.
SELECT SUM(variance) AS variance
FROM (
  SELECT SUM($weighted * margin) / $size - POWER(SUM($weighted) / $size, 2) AS variance
  FROM $errors
  GROUP BY $class
) AS by_class
