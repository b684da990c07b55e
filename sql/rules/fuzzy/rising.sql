-- The left side of a term's triangle: membership rises from 0 at a to 1 at b.
-- A missing value gets 1, and so drops out of a product.
CASE WHEN $x <= $a THEN 0 WHEN $x < $b THEN ($x - $a) / ($b - $a) ELSE 1 END
