"""Kept for programs that were copied from the examples of release 0.1."""
