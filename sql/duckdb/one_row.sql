-- The only place that reads r, so that no other name in the macro can capture the caller's alias.
SELECT UNNEST($inputs(sqlmine_one_row)) FROM (SELECT r AS sqlmine_one_row)
