"""Datasets, counts and information measures."""
