-- p = exp(margin) / its sum over the classes;  loss = -ln(p of the actual class);  slope = p - is_class
SELECT
  *,
  weight * is_class * (LN(total) - shifted) AS loss,
  weight * (EXP(GREATEST(shifted, -100)) / total - is_class) AS slope
FROM (
  SELECT *, SUM(EXP(GREATEST(shifted, -100))) OVER (PARTITION BY row_id) AS total
  -- Subtracting the row's best margin keeps EXP from overflowing.
  FROM (SELECT *, margin - MAX(margin) OVER (PARTITION BY row_id) AS shifted FROM margins) AS shifts
) AS totals
