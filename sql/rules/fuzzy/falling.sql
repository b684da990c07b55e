-- The right side of a term's triangle: membership falls from 1 at a to 0 at b.
-- A missing value gets 1, and so drops out of a product.
CASE WHEN $x >= $b THEN 0 WHEN $x > $a THEN ($b - $x) / ($b - $a) ELSE 1 END
