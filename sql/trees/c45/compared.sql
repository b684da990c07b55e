-- The best has the highest ratio among the attributes of about average gain or more.
SELECT *, gain >= average_gain - 1e-3 AND gain_ratio > 1e-6 AND gain_ratio + 1e-6
  >= MAX(CASE WHEN gain >= average_gain - 1e-3 THEN gain_ratio END) OVER (PARTITION BY node) AS is_best
FROM gain_ratios
