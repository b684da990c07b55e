-- The standard deviation of the other rows. A number that is constant among them is left as it is.
CASE WHEN VAR_POP($x) > 0 THEN GREATEST(SQRT(VAR_POP($x)), $smallest) ELSE 1 END
