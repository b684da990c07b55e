-- The bins differ from model to model, so each version holds the text of the query that fills its own.
-- An unknown name picks a key that does not exist, and so becomes the error message.
SELECT *
FROM QUERY(COALESCE(
  'FROM QUERY(sqlmine_a_' || NULLIF($here(sqlmine_c_truth(sqlmine_model)), '') || '())',
  CONCAT('SELECT STRUCT_EXTRACT({a: 1}, ''sqlmine: there is no model named ', REPLACE(sqlmine_model, '''', ''''''), ''')')
))
