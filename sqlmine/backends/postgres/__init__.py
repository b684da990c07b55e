"""PostgreSQL: its connection, its catalog and its functions."""
