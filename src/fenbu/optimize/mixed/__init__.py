"""Searches of spaces that mix real, integer, categorical and permutation variables."""
