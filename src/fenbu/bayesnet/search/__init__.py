"""Searches over structures. Each takes a `Task` and returns a graph."""
