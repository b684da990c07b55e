-- The whole model. Chance is the accuracy of guessing with the same shares of predictions.
--   kappa = (accuracy - chance) / (1 - chance)
--   MCC = the correlation between the actual and the predicted classes
WITH totals AS (
  SELECT CAST(SUM(n) AS DOUBLE) AS n, SUM(loss) AS loss, SUM(brier) AS brier, SUM(cost) AS cost FROM $confusion
), shares AS (
  SELECT
    classes.*, n,
    (tp + fn) / n AS actual_share,
    (tp + fp) / n AS predicted_share,
    $chosen AS chosen
  FROM $per_class AS classes
  CROSS JOIN totals
), summed AS (
  SELECT
    SUM(tp) / MAX(n) AS accuracy,
    MAX(actual_share) AS baseline,
    SUM(actual_share * predicted_share) AS chance,
    SUM(actual_share * (1 - actual_share)) * SUM(predicted_share * (1 - predicted_share)) AS spread,
    -- For the Wilson interval: z^2 / independent rows, with z = 1.96.
    3.841458820694124 * $repeats / MAX(n) AS pull,
    -- With two classes the positive one is chosen, and with more all of them.
    AVG(CASE WHEN chosen THEN "precision" END) AS "precision",
    AVG(CASE WHEN chosen THEN recall END) AS recall,
    AVG(CASE WHEN chosen THEN specificity END) AS specificity,
    AVG(CASE WHEN chosen THEN f1_score END) AS f1_score,
    AVG(CASE WHEN chosen THEN roc_auc END) AS roc_auc,
    AVG(CASE WHEN chosen THEN average_precision END) AS average_precision,
    AVG("precision") AS macro_precision,
    AVG(recall) AS macro_recall,
    AVG(specificity) AS macro_specificity,
    AVG(f1_score) AS macro_f1_score
  FROM shares
)
SELECT
  CAST(n AS BIGINT) AS "rows", accuracy, baseline,
  (accuracy + pull / 2 - SQRT(pull * accuracy * (1 - accuracy) + pull * pull / 4)) / (1 + pull) AS accuracy_low,
  (accuracy + pull / 2 + SQRT(pull * accuracy * (1 - accuracy) + pull * pull / 4)) / (1 + pull) AS accuracy_high,
  "precision", recall, specificity, f1_score, roc_auc, average_precision,
  macro_precision, macro_recall, macro_specificity, macro_f1_score, macro_recall AS balanced_accuracy,
  (accuracy - chance) / NULLIF(1 - chance, 0) AS kappa,
  (accuracy - chance) / NULLIF(SQRT(spread), 0) AS mcc,
  loss / n AS log_loss,
  brier / n AS brier_score,
  cost / n AS cost
FROM summed
CROSS JOIN totals
