"""Covariance matrix adaptation. Equation numbers are those of Hansen's tutorial (2016)."""
