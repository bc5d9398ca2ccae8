"""Searching an objective whose values vary at one point."""
