-- A report on a model over the rows of a table or view.
CREATE OR REPLACE MACRO $name(sqlmine_model, sqlmine_source) AS TABLE
$body
