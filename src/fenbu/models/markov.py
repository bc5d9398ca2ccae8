"""Markov networks: undirected models, given by tables over groups of variables."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks
from fenbu.arrays import Array, Floats
from fenbu.models.display import counted, listing
from fenbu.models.elimination import log_partition
from fenbu.models.factors import Factors
from fenbu.models.gibbs import Gibbs
from fenbu.models.marginals import Marginals
from fenbu.stats.dataset import Dataset
from fenbu.stats.information import codes_seen, mutual_information

# A Gibbs step weighs every joint value of its block, so larger groups go a variable at a time.
_BLOCK_CELLS = 128


class MarkovNetwork:
    """Probabilities in proportion to exp(``factors``).

    Each sample is its own Gibbs chain, of ``sweeps`` sweeps from a draw of ``start``.
    """

    def __init__(self, factors: Factors, start: Marginals | None = None, sweeps: int = 30) -> None:
        self.factors, self.columns = factors, factors.columns
        self.start, self.sweeps = start or Marginals(self.columns), sweeps

    @property
    def groups(self) -> list[tuple[str, ...]]:
        """The names of the variables in each table over two or more."""
        scopes = [scope for scope in self.factors.scopes if len(scope) > 1]
        return [tuple(self.columns.names[i] for i in scope) for scope in scopes]

    @property
    def edges(self) -> list[tuple[str, str]]:
        """The pairs of variables that share a table."""
        pairs = {pair for scope in self.factors.scopes for pair in combinations(sorted(scope), 2)}
        return [(self.columns.names[i], self.columns.names[j]) for i, j in sorted(pairs)]

    def sample(self, n: int, rng: Generator) -> Array:
        sized = zip(self.factors.scopes, self.factors.tables, strict=True)
        blocks = [scope for scope, table in sized if len(scope) > 1 and table.size <= _BLOCK_CELLS]
        blocks += [(i,) for i in sorted(set(range(len(self.columns))).difference(*blocks))]
        chains, gibbs = self.start.sample(n, rng), Gibbs(self.factors, blocks)
        for _ in range(self.sweeps):
            gibbs.sweep(chains, rng)
        return chains

    def log_prob(self, x: ArrayLike) -> Floats:
        """Exact, by variable elimination; refused if the network is too tangled for that."""
        return self.factors(x) - self._log_partition

    @cached_property
    def _log_partition(self) -> float:
        return log_partition(self.factors)

    def __repr__(self) -> str:
        groups = self.groups
        sizes = f"{counted(len(self.columns), 'variable')}, {counted(len(groups), 'interaction')}"
        return listing(f"Markov network of {sizes}", map(" ~ ".join, groups), len(groups))


@dataclass(frozen=True)
class MarkovLearner:
    """MOA's structure (Shakya and Santana 2008), with a table for each clique.

    Two variables are neighbours if their mutual information is well above the average. The
    tables are the cliques' frequencies, divided by those of the variables that they share (Bethe's
    approximation), which is exact where the cliques form no loop.

    Attributes:
        significance: how many times the average.
        neighbours: the most that a variable keeps.
        sweeps: of Gibbs sampling, for each sample.
        prior: a count spread over each table.
    """

    significance: float = 1.5
    neighbours: int = 8
    sweeps: int = 1
    prior: float = 2.0

    def __post_init__(self) -> None:
        checks.number("significance", self.significance, 0)
        checks.whole("neighbours", self.neighbours)
        checks.whole("sweeps", self.sweeps)
        checks.positive("prior", self.prior)

    def fit(self, data: Dataset, previous: MarkovNetwork | None, rng: Generator) -> MarkovNetwork:
        columns, total = data.columns, len(data) + self.prior
        singles = (
            data.marginal_counts() + self.prior / columns.arities.repeat(columns.arities)
        ) / total
        logs = np.split(np.log(singles), columns.offsets[1:-1])
        cliques = _cliques(self._edges(data), columns.arities.tolist())
        tables = []
        for clique in cliques:
            counts = data.counts(clique)
            independent = sum(np.ix_(*(logs[i] for i in clique)))
            tables.append(np.log((counts + self.prior / counts.size) / total) - independent)
        scopes = [*cliques, *((i,) for i in range(len(columns)))]
        factors = Factors(columns, scopes, tables + logs)
        return MarkovNetwork(factors, Marginals(columns, singles), int(self.sweeps))

    def _edges(self, data: Dataset) -> list[tuple[int, int]]:
        """Strongest first. An edge must also pay for its parameters, as in BIC."""
        information, size = np.triu(mutual_information(data), 1), len(data.columns)
        average = information.sum() / max(1, size * (size - 1) / 2)
        freedom = np.maximum(codes_seen(data) - 1, 1)
        price = np.outer(freedom, freedom) * math.log(len(data) + 1) / (2 * len(data))
        first, second = np.nonzero(information > np.maximum(self.significance * average, price))
        order = np.argsort(-information[first, second], kind="stable")[: size * self.neighbours]
        edges, degrees = [], [0] * size
        for i, j in zip(first[order].tolist(), second[order].tolist(), strict=True):
            if max(degrees[i], degrees[j]) < self.neighbours:
                edges.append((i, j))
                degrees[i], degrees[j] = degrees[i] + 1, degrees[j] + 1
        return edges


def _cliques(edges: list[tuple[int, int]], arities: list[int]) -> list[tuple[int, ...]]:
    """Groups that cover ``edges`` and share none, each grown from the first edge left.

    A variable joins if it neighbours most members, since a sample misses some of a clique's edges.
    """
    unused: list[dict[int, None]] = [{} for _ in arities]  # Ordered, so strongest first.
    for i, j in edges:
        unused[i][j] = unused[j][i] = None
    cliques, covered = [], set[tuple[int, int]]()
    for i, j in edges:
        if j not in unused[i]:
            continue
        clique = [i, j]
        for k in [*unused[i], *unused[j]] * 2:
            cells = arities[k] * math.prod(arities[m] for m in clique)
            free = k not in clique and not any((k, m) in covered for m in clique)
            if (
                free
                and cells <= _BLOCK_CELLS
                and 2 * sum(k in unused[m] for m in clique) > len(clique)
            ):
                clique.append(k)
        for a, b in permutations(clique, 2):
            unused[a].pop(b, None)
            covered.add((a, b))
        cliques.append(tuple(sorted(clique)))
    return cliques
