"""Scores that stand in for words, sets and vectors, for the algorithms that read only numbers and categories."""
