-- Each class against all the others. A ratio over nothing is NULL.
--   precision = TP / (TP + FP)    recall = TP / (TP + FN)    specificity = TN / (TN + FP)
--   F1 = 2 TP / (2 TP + FP + FN)
WITH labels AS (
  SELECT actual AS label FROM $confusion UNION SELECT predicted FROM $confusion UNION SELECT label FROM $ranked WHERE place = 1
), cells AS (
  SELECT
    label,
    CAST(SUM(CASE WHEN actual = label AND predicted = label THEN n ELSE 0 END) AS BIGINT) AS tp,
    CAST(SUM(CASE WHEN actual <> label AND predicted = label THEN n ELSE 0 END) AS BIGINT) AS fp,
    CAST(SUM(CASE WHEN actual = label AND predicted <> label THEN n ELSE 0 END) AS BIGINT) AS fn,
    CAST(SUM(CASE WHEN actual <> label AND predicted <> label THEN n ELSE 0 END) AS BIGINT) AS tn
  FROM labels
  CROSS JOIN $confusion
  GROUP BY label
), areas AS (
  -- ROC AUC is the chance that a row of the class outranks another row; a tie counts half.
  -- Average precision is the mean, over the rows of the class, of the precision at their score.
  SELECT
    label,
    SUM(misses * (tp - hits / 2)) / NULLIF(SUM(hits) * SUM(misses), 0) AS roc_auc,
    SUM(hits * tp / (tp + fp)) / NULLIF(SUM(hits), 0) AS average_precision
  FROM $ranked
  GROUP BY label
)
SELECT
  label, tp + fn AS support, tp, fp, fn, tn,
  CAST(tp AS DOUBLE) / NULLIF(tp + fp, 0) AS "precision",
  CAST(tp AS DOUBLE) / NULLIF(tp + fn, 0) AS recall,
  CAST(tn AS DOUBLE) / NULLIF(tn + fp, 0) AS specificity,
  CAST(2 * tp AS DOUBLE) / NULLIF(2 * tp + fp + fn, 0) AS f1_score,
  roc_auc, average_precision
FROM cells
LEFT JOIN areas USING (label)
