-- The bins differ from model to model, so each version holds the text of the query that fills its own.
-- An unknown name picks a key that does not exist, and so becomes the error message.
-- Naming the source first keeps DuckDB from binding the rest when the macro is made, which IMPORT DATABASE may do early.
SELECT bins.*
FROM (SELECT COUNT(*) FROM QUERY_TABLE(sqlmine_source) WHERE FALSE) AS one_row, QUERY(COALESCE(
  'FROM QUERY(sqlmine_a_' || NULLIF($here(sqlmine_c_truth(sqlmine_model)), '') || '())',
  CONCAT('SELECT STRUCT_EXTRACT({a: 1}, ''sqlmine: there is no model named ', REPLACE(sqlmine_model, '''', ''''''), ''')')
)) AS bins
