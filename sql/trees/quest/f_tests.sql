-- F = (squares between classes / (classes - 1)) / (squares within classes / (n - classes))
-- With no spread inside the classes, F is very large rather than infinite.
SELECT node, attribute, test, df, df_within, COALESCE(
  between_classes / df * df_within / NULLIF(GREATEST(within_classes, 1e-9 * between_classes), 0), 0
) AS statistic
FROM squares WHERE df > 0 AND (test = 'ANOVA' OR within_classes > 1e-9 * scale)
