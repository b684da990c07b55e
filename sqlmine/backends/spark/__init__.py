"""Spark: its session, its catalog and its functions."""
