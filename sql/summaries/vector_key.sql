-- The first digits of $mixed, a weighted sum of a vector's numbers, whatever their scale.
CAST(CAST(FLOOR(LN(ABS($mixed) + 1e-300) * 100000000) AS BIGINT) AS VARCHAR)
