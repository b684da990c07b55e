-- Each row's label, beside the model's classes.
SELECT UNNEST($here(sqlmine_c_truth(sqlmine_model, sqlmine_given)))
FROM QUERY_TABLE(sqlmine_source) AS sqlmine_given
