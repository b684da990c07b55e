-- For files that refuse typed macros: the model's name picks the text of a query. An unknown name picks a
-- key that does not exist, and so becomes the error message.
CREATE OR REPLACE MACRO $name(model, r) AS $here((
  SELECT sqlmine_result
  FROM (SELECT r AS sqlmine_argument), LATERAL QUERY(CONCAT(
    'SELECT ',
    COALESCE(
      'sqlmine_a_' || NULLIF($id, '') || '_' || $call || '(sqlmine_argument)',
      CONCAT('STRUCT_EXTRACT({a: 1}, ''sqlmine: there is no model named ', REPLACE(model, '''', ''''''), ''')')
    ),
    ' AS sqlmine_result'
  ))
))
