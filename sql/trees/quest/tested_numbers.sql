-- Each F, and beside ANOVA the classes' moments, which give the cut.
SELECT f_tests.node, f_tests.attribute, test, statistic, df, df_within,
  CAST(NULL AS VARCHAR) AS value, label, n, mean, squares, low, high
FROM f_tests LEFT JOIN moments ON moments.node = f_tests.node
  AND moments.attribute = CASE WHEN test = 'ANOVA' THEN f_tests.attribute END
