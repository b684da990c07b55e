-- What sqlmine needs to know about this connection and its current database.
SELECT
  $facts
FROM duckdb_databases()
WHERE database_name = current_database()
