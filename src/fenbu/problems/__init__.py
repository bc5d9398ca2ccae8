"""Problems with known optima, to test and compare methods on."""

from fenbu.problems.binary import BinaryProblem, chain, hiff, ising, labs, maxsat, nk, onemax, trap

__all__ = ["BinaryProblem", "chain", "hiff", "ising", "labs", "maxsat", "nk", "onemax", "trap"]
