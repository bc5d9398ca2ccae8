"""Travelling salesman problems."""
