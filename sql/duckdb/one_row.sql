-- The only place that reads r, so that no other name in the macro can capture the caller's alias.
SELECT UNNEST($inputs(sqlmine_argument)) FROM (SELECT r AS sqlmine_argument)
