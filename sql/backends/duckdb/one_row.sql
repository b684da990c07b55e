-- The only place that reads r, so that no other name in the macro can capture the caller's alias.
-- UNNEST copies its argument for each field, so it gets a column and not the call.
SELECT UNNEST(sqlmine_inputs)
FROM (SELECT $inputs(sqlmine_one_row) AS sqlmine_inputs FROM (SELECT r AS sqlmine_one_row))
