"""Splits, metrics and the comparison of algorithms."""
