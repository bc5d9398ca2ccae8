"""Searches of real variables: the Gaussian EDAs, local searches, and the default."""
