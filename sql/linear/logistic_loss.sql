-- p = 1 / (1 + exp(-margin));  loss = -ln(the probability of the actual class);  slope = p - is_class
SELECT
  *,
  weight * (GREATEST(margin, 0) - is_class * margin + LN(1 + EXP(-LEAST(ABS(margin), 100)))) AS loss,
  weight * (1 / (1 + EXP(-GREATEST(LEAST(margin, 100), -100))) - is_class) AS slope
FROM margins
