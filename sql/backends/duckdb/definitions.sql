-- The SQL of the user's own views and macros.
SELECT LOWER(view_name) AS name, sql FROM duckdb_views() WHERE NOT internal
UNION ALL
SELECT LOWER(function_name) AS name, macro_definition AS sql
FROM duckdb_functions()
WHERE NOT internal AND macro_definition IS NOT NULL AND NOT STARTS_WITH(function_name, 'sqlmine_')
