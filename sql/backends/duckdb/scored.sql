-- Each labelled row with its prediction, and the probability of its actual class.
SELECT
  truth.actual, truth.classes, truth.positive, shares,
  truth.classes[LIST_POSITION(truth.labels, guess)] AS predicted,
  COALESCE(shares[LIST_POSITION(truth.classes, truth.actual)], 0) AS share
FROM (
  SELECT
    $here(sqlmine_c_truth(sqlmine_model, sqlmine_given)) AS truth,
    sqlmine_predict(sqlmine_model, sqlmine_given) AS guess,
    MAP_VALUES(sqlmine_proba(sqlmine_model, sqlmine_given)) AS shares
  FROM QUERY_TABLE(sqlmine_source) AS sqlmine_given
) AS called
WHERE truth.actual IS NOT NULL
