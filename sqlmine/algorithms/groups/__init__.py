"""A model for each group of rows, by any algorithm."""
