"""Bin packing and knapsacks."""
