-- The labels come in the target's own type.
SELECT actual_class, predicted_class, COUNT(*) AS count
FROM (
  SELECT
    STRUCT_EXTRACT($here(sqlmine_c_truth(sqlmine_model, sqlmine_given)), 'label') AS actual_class,
    sqlmine_predict(sqlmine_model, sqlmine_given) AS predicted_class
  FROM QUERY_TABLE(sqlmine_source) AS sqlmine_given
) AS called
WHERE actual_class IS NOT NULL
GROUP BY actual_class, predicted_class
HAVING (
  $labels_match
)
ORDER BY actual_class ASC, predicted_class ASC
