"""Markov random fields that answer the same questions as Bayesian networks."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array
from fenbu.bayesnet.building import columns_of, numbers_of
from fenbu.bayesnet.equivalence import name_list
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.inference.buckets import UNKNOWN
from fenbu.bayesnet.inference.loopy import propagate_beliefs
from fenbu.bayesnet.inference.queries import Reasoning
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError
from fenbu.models.factors import Factors
from fenbu.models.markov import MarkovNetwork

# The share of a proposal that is uniform, so that no weight is unbounded.
_DEFENCE = 0.1


class RandomField(MarkovNetwork, Reasoning):
    """Probabilities in proportion to exp(``factors``). Its samples are exact."""

    @classmethod
    def of(cls, states: Mapping[str, Sequence[Any]], potentials: Any) -> "RandomField":
        """From each variable's ``states``, and a dict or pairs of names and tables of weights."""
        columns = columns_of(states.items())
        pairs = list(potentials.items() if isinstance(potentials, Mapping) else potentials)
        scopes = [list(map(columns.index, name_list(names))) for names, _ in pairs]
        tables = [numbers_of(f"The potential of {names}", table) for names, table in pairs]
        with np.errstate(divide="ignore"):
            return cls(Factors(columns, scopes, [np.log(table) for table in tables]))

    @cached_property
    def log_partition(self) -> float:
        """The log of the sum of the weights of all rows."""
        total = float(self.tree.log_sums(np.full((1, len(self.columns)), UNKNOWN))[0])
        if total == -math.inf:
            raise InputError("This field gives every row the weight zero. Check its potentials.")
        return total

    @property
    def _log_total(self) -> float:
        return self.log_partition

    def sample(self, n: int, rng: Generator) -> Array:
        return self._draw(np.full(len(self.columns), UNKNOWN), n, rng)

    def _proposal(self, codes: Array) -> Network:
        # With no order to sample in, the variables are drawn apart, by their loopy beliefs.
        if (found := propagate_beliefs(self.factors, codes, 50)) is None:
            raise self._impossible(codes)
        arities = self.columns.arities
        uniform = np.where(codes < 0, _DEFENCE, 0.0).repeat(arities)
        shares = (1 - uniform) * found[0] + uniform / arities.repeat(arities)
        return Network(self.columns, Graph.of([()] * len(codes)), shares)
