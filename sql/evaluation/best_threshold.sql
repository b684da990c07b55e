-- The threshold with the most merit. Of equally good ones, the nearest to 0.5.
WITH gaps AS (
  -- A threshold between two neighbouring scores calls the rows above it positive.
  SELECT score AS above, LEAD(score, 1, CAST(-1 AS DOUBLE)) OVER (ORDER BY score DESC) AS below, tp, fp FROM $ranked
  UNION ALL
  SELECT 1, MAX(score), 0, 0 FROM $ranked
), totals AS (
  SELECT MAX(tp) AS positives, MAX(fp) AS negatives FROM $ranked
), cells AS (
  -- Halfway between them, or 0 below the lowest. Scores that differ only by rounding stay together.
  SELECT
    CASE WHEN below < 0 THEN 0 ELSE (above + below) / 2 END AS threshold,
    tp, fp, positives - tp AS fn, negatives - fp AS tn
  FROM gaps
  CROSS JOIN totals
  WHERE above - below > 1e-9
), tried AS (
  SELECT threshold, $merit AS merit FROM cells
)
SELECT threshold, merit
FROM tried
ORDER BY merit DESC, ABS(threshold - 0.5) ASC, threshold ASC
LIMIT 1
