"""PostgreSQL, Spark and the exported dialects."""
