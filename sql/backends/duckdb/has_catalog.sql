-- A row if the current database has a catalog.
SELECT table_name
FROM duckdb_tables()
WHERE database_name = current_database() AND schema_name = 'main' AND table_name = 'sqlmine_catalog'
