"""Checkpoints: the journal of evaluations, and resuming from it."""
