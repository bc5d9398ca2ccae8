"""Searching permutations."""
