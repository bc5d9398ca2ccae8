"""What the data leave open about a network's probabilities."""

from collections.abc import Callable

import numpy as np

from fenbu.arrays import Floats
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError
from fenbu.stats.conjugate import Dirichlet
from fenbu.stats.conjugate.scalar import tails


class Contexts:
    """The rows of all of a network's tables, each a distribution given one state of the parents."""

    def __init__(self, network: Network) -> None:
        self.size = int(network.starts[-1])
        #: For each entry, the number of states of its variable.
        self.arities = network.columns.arities.repeat(np.diff(network.starts))
        #: For each arity, the entries of those rows as a matrix.
        self.groups = [
            np.flatnonzero(self.arities == arity).reshape(-1, arity)
            for arity in np.unique(network.columns.arities)
        ]

    def map(self, function: Callable[[Floats], Floats], entries: Floats) -> Floats:
        """Apply a function of matrices of rows to ``entries``."""
        result = np.empty(entries.shape)
        for group in self.groups:
            result[..., group] = function(entries[..., group])
        return result

    def normalized(self, weights: Floats) -> Floats:
        """Each row scaled to sum to 1. A row of zeros becomes uniform."""
        totals = self.map(lambda rows: rows.sum(axis=-1, keepdims=True), weights)
        return np.where(totals > 0, weights / np.where(totals > 0, totals, 1), 1 / self.arities)

    def log_marginal(self, prior: Floats, counts: Floats) -> float:
        """The log-probability of rows with these ``counts``, under Dirichlet priors."""
        parts = (Dirichlet(prior[group]).log_marginal(counts[group]) for group in self.groups)
        return float(sum(part.sum() for part in parts))


class Posterior:
    """A belief about the tables: Dirichlet parameters, or draws along a first axis.

    Attributes:
        log_evidence: the log-probability of the data under the graph. It is exact for a complete
            table, a lower bound by variational Bayes, an estimate by Laplace, and None by Gibbs.
    """

    def __init__(self, network: Network, entries: Floats, log_evidence: float | None) -> None:
        self._network, self._entries, self.log_evidence = network, entries, log_evidence

    def dirichlet(self, name: str) -> Dirichlet:
        """The belief about each row of a variable's table."""
        if self._entries.ndim > 1:
            raise InputError("This posterior is a set of draws. Use its interval or its draws.")
        return Dirichlet(self._section(name))

    def draws(self, name: str) -> Floats:
        """Likely tables of a variable, along a first axis."""
        if self._entries.ndim == 1:
            return self.dirichlet(name).sample(1000, np.random.default_rng(0))
        return self._section(name)

    def interval(self, name: str, level: float = 0.95) -> tuple[Floats, Floats]:
        """The low and high ends of a central interval, for each entry of a variable's table."""
        if self._entries.ndim == 1:
            return self.dirichlet(name).interval(level)
        low, high = np.quantile(self._section(name), tails(level), axis=0)
        return low, high

    def _section(self, name: str) -> Floats:
        return self._network.section(self._entries, self._network.columns.index(name))

    def __repr__(self) -> str:
        form = "Dirichlet" if self._entries.ndim == 1 else f"{len(self._entries):,} draws"
        evidence = "" if self.log_evidence is None else f", log evidence {self.log_evidence:,.2f}"
        return f"Posterior of the tables: {form}{evidence}"
