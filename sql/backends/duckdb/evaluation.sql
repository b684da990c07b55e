SELECT COALESCE("rows", 0) AS "rows", accuracy, "precision", recall, f1_score, log_loss, roc_auc
FROM (
  $overall
) AS overall
WHERE (
  $labels_match
)
