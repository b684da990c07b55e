"""DuckDB: its connection, its catalog and its macros."""
