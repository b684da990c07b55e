-- ANOVA asks whether the classes differ in their means. Levene's test is the same on |x - class mean|, and
-- so asks whether they differ in spread.
SELECT node, attribute, 'ANOVA' AS test, n, mean, squares, squares AS scale FROM moments
UNION ALL
SELECT node, attribute, 'Levene', n, mean_deviation, squares - n * POWER(mean_deviation, 2), squares
FROM moments
