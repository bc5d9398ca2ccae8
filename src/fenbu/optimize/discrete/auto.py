"""The default search of a discrete space."""

from numpy.random import Generator

from fenbu.optimize.discrete.pyramid import P3
from fenbu.optimize.method import Context, Search
from fenbu.spaces import Space


def discrete_search(space: Space, rng: Generator, context: Context) -> Search:
    """Hill climbing and mixing."""
    return P3().search(space, rng, context)
