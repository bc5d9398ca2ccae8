"""What a search is given: a score, and what the user knows beforehand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Bools, Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.greedy import MOST_PARENTS
from fenbu.bayesnet.progress import Progress
from fenbu.bayesnet.scores import Score, toggled
from fenbu.errors import InputError
from fenbu.kernels import kernel


@dataclass(frozen=True)
class Knowledge:
    """The ``required`` edges, ``barred[child, parent]`` for the forbidden, and a parent limit."""

    required: Graph
    barred: Bools
    most: int

    @property
    def tied(self) -> Bools:
        """Which pairs a required edge joins, either way."""
        tied = np.zeros(self.barred.shape, bool)
        for parent, child in self.required.edges:
            tied[parent, child] = tied[child, parent] = True
        return tied

    @classmethod
    def of(
        cls,
        size: int,
        required: Iterable[tuple[int, int]] = (),
        forbidden: Iterable[tuple[int, int]] = (),
        max_parents: int | None = None,
    ) -> "Knowledge":
        """From (parent, child) pairs of numbered nodes."""
        graph, barred = Graph.from_edges(size, required), np.zeros((size, size), bool)
        for parent, child in [*forbidden, *(edge[::-1] for edge in graph.edges)]:
            barred[child, parent] = True
        return cls(graph, barred, min(MOST_PARENTS, size if max_parents is None else max_parents))


@dataclass(frozen=True)
class Task:
    """A `Score` that is minus infinity against ``knowledge``, and pays ``edge_cost`` an edge.

    ``effort`` scales the length of the searches that have no natural end. They begin at ``start``,
    and reckon the cost of a score by the ``rows`` that it counts.
    """

    score: Score
    knowledge: Knowledge
    rng: Generator
    rows: int = 1
    edge_cost: float = 0.0
    effort: float = 1.0
    start: Graph | None = None
    progress: Progress = field(default_factory=Progress)

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.knowledge.required)

    def report(self, news: str) -> None:
        """Show progress in work that has no result until it ends, so cannot heed a time limit."""
        self.progress(news)
        if self.progress.expired:
            raise InputError("This search did not end in time. Allow more, or use the default one.")

    def plain(self, child: int, parents: Ints) -> Floats:
        """`toggled`, by the score alone."""
        return toggled(self.score, child, parents, self.size)

    def local(self, child: int, parents: Sequence[int]) -> float:
        return self.score.local(child, parents) - self.edge_cost * len(parents)

    def toggled(self, child: int, parents: Ints) -> Floats:
        """See `fenbu.bayesnet.scores.toggled`. ``parents`` must agree with the knowledge."""
        known, scores = self.knowledge, self.plain(child, parents)
        required = known.required.table[child, : known.required.degrees[child]]
        _charge(scores, child, parents, required, known.barred[child], known.most, self.edge_cost)
        return scores


@kernel
def _charge(
    scores: Floats, child: int, parents: Ints, required: Ints, barred: Bools, most: int, cost: float
) -> None:
    for v in range(len(scores)):
        count = len(parents) + (v != child)
        for parent in parents:
            count -= 2 * (parent == v)
        ruled_out = count > len(parents) and (barred[v] or count > most)
        scores[v] = -np.inf if ruled_out else scores[v] - cost * count
    for parent in required:
        scores[parent] = -np.inf
