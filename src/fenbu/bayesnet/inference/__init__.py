"""Answering questions about a product of tables, exactly or approximately."""
