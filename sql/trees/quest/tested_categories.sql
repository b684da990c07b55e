-- Each chi-square, and beside it the counts, which give the order of the categories.
SELECT node, attribute, 'chi-square' AS test, statistic, df, 0 AS df_within, value, label, n$no_moments
FROM chi_squares JOIN known_categories USING (node, attribute)
