"""Estimation of distribution algorithms: one loop, its parts, and the named recipes."""
