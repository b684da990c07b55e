"""Versions of models, the format in which they are stored, and its migrations."""
