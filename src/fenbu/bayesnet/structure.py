"""Choosing a graph for a sample: the score, the search, and structural EM around them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu import checks, limits
from fenbu.bayesnet.dependence import DISCRETE_TESTS, TESTS, Tests
from fenbu.bayesnet.equivalence import graph_of, named_pairs
from fenbu.bayesnet.gaussian import GaussianNetwork, GaussianScore
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.greedy import MOST_PARENTS
from fenbu.bayesnet.parameters import Estimator, expected_moments
from fenbu.bayesnet.progress import Progress
from fenbu.bayesnet.sample import Bins, Sample, sample_of
from fenbu.bayesnet.scores import DiscreteScore, Score
from fenbu.bayesnet.search import edges, exact, orders, pc
from fenbu.bayesnet.search.task import Knowledge, Task
from fenbu.errors import InputError
from fenbu.stats.dataset import Dataset
from fenbu.tables import read_table

SCORES = ("sparse-bic", "bic", "mdl", "aic", "loglik", "k2", "bdeu", "bge", "bge-scaled")

_BY_SCORE = {
    "order": orders.order_search,
    "greedy": edges.climb,
    "tabu": edges.tabu,
    "annealing": edges.annealing,
    "best-first": exact.best_first,
    "tree": pc.chow_liu,
}
SEARCHES = (*_BY_SCORE, "pc")

# These scores charge little or nothing for a parent that splits the rows into ones and twos.
_UNBOUNDED, _THEIR_PARENTS = ("loglik", "k2", "bdeu"), 8

# With fewer rows for each parent, some regression fits noise almost exactly.
_ROWS_PER_SLOPE = 5

# On a long table, the default search does most of its exploring on this many random rows.
_SCOUTED_ROWS = 30_000

# Structural EM: its most rounds, EM's iterations in each, and the rows that it draws at most.
_ROUNDS, _ITERATIONS, _DRAWN_ROWS, _COPIES = 8, 4, 40_000, 8


@dataclass(frozen=True)
class Completed:
    """Rows with nothing missing: ``copies`` of each, with the missing cells filled in."""

    data: Dataset
    copies: int = 1
    graph: Graph | None = None


@dataclass(frozen=True)
class Structure:
    """The settings of `fenbu.bayesnet.learn`."""

    score: str | None = None
    search: str = "order"
    required: Any = ()
    forbidden: Any = ()
    max_parents: int | None = None
    penalty: float | None = None
    sample_size: float = 1.0
    test: str | None = None
    alpha: float = 0.01
    max_given: int = 3
    effort: float = 1.0

    def __post_init__(self) -> None:
        for name in ("required", "forbidden"):
            object.__setattr__(self, name, named_pairs(getattr(self, name) or ()))
        checks.one_of("search", self.search, SEARCHES)
        checks.one_of("score", self.score or "bic", SCORES)
        checks.one_of("test", self.test or "g", TESTS)
        checks.whole("max_parents", self.max_parents or 0, 0)
        checks.whole("max_given", self.max_given, 0)
        checks.positive("alpha", self.alpha, 1)
        checks.positive("effort", self.effort, 1e9)
        for parent, child in sorted(set(self.required) & set(self.forbidden)):
            raise InputError(f"The edge {parent} -> {child} is both required and forbidden.")

    @property
    def score_name(self) -> str:
        """The score that the search uses."""
        usual = "sparse-bic" if self.search == "order" else "bic"
        return "loglik" if self.search == "tree" else self.score or usual

    @property
    def numeric(self) -> bool | None:
        """Whether the score or test is for numbers, or None if it suits both kinds."""
        if self.score in ("bge", "bge-scaled") or self.test == "fisher-z":
            return True
        return False if self.score in ("k2", "bdeu") or self.test in DISCRETE_TESTS else None

    def read(self, table: Any, bins: Bins) -> Sample:
        """The columns of the user's table to search over."""
        needed = [name for edge in self.required for name in edge]
        read = read_table(table)
        for name in (name for edge in self.forbidden for name in edge):
            checks.one_of("variable", name, read)
        sample = sample_of(read, bins, self.numeric, needed)
        limits.require(len(sample.columns), limits.PAIRWISE_VARIABLES, "columns", "Ignore some.")
        return sample

    def scorer(self, data: Dataset, copies: int = 1) -> tuple[Score, float]:
        """The score, and what it charges for an edge besides."""
        name, penalty, cost = self.score_name.replace("mdl", "bic"), self.penalty, 0.0
        numeric, rows = not data.columns.arities[0], len(data) / copies
        if name == "sparse-bic":
            # The more pairs there are, the more look dependent by chance.
            name, cost = "bic", math.log(max(len(data.columns) / 3, 1)) * (1 + numeric)
            if not numeric and penalty is None and rows > 1:
                # BIC prices every row of a table as if all the data bore on it. An edge's first
                # parameter keeps that price, and the rest pay half, or at least AIC's.
                penalty = min(1, max(0.5, 2 / math.log(rows)))
                cost += (1 - penalty) * math.log(rows) / 2
        if numeric:
            name, scaled = name.removesuffix("-scaled"), name != "bge"
            return GaussianScore(data, name, penalty, self.sample_size, standardize=scaled), cost
        return DiscreteScore(data, name, penalty, self.sample_size, copies), cost

    def task(self, rows: Completed, rng: Generator, progress: Progress) -> Task:
        """The search's view of these rows."""
        columns, most = rows.data.columns, self.max_parents
        required = graph_of(columns.names, self.required)
        known, widest = set(columns.names), int(required.degrees.argmax())
        barred = [
            (columns.index(a), columns.index(b)) for a, b in self.forbidden if {a, b} <= known
        ]
        if most is None:
            most = _THEIR_PARENTS if self.score_name in _UNBOUNDED else MOST_PARENTS
            if not columns.arities[0]:
                most = min(most, len(rows.data) // _ROWS_PER_SLOPE)
            most = max(most, 1, required.degrees[widest])
        if required.degrees[widest] > most:
            raise InputError(f"{columns.names[widest]} has more required parents than {most}.")
        knowledge = Knowledge.of(len(columns), required.edges, barred, int(most))
        score, cost = self.scorer(rows.data, rows.copies)
        counted = len(rows.data) if columns.arities[0] else 1
        return Task(score, knowledge, rng, counted, cost, self.effort, progress=progress)

    def find(self, sample: Sample, rng: Generator, progress: Progress) -> tuple[Graph, Dataset]:
        """The graph, and the completed rows that it was chosen on."""
        # Ties go by position, so the search sees an order that owes nothing to the table's.
        order = rng.permutation(np.argsort(np.array(sample.columns.names, object)))
        rows = self.complete(sample.take(order), rng, progress)
        task = self.task(rows, rng, progress)
        if self.search == "pc":
            usual = None if sample.numeric else "g-adjusted"
            tests = Tests(rows.data, self.test or usual, rows.copies)
            graph = pc.pc_stable(task, tests, self.alpha, int(self.max_given))
        elif self.search == "order" and task.rows > 2 * _SCOUTED_ROWS * rows.copies:
            some = rows.data.rows[rng.choice(task.rows, _SCOUTED_ROWS, replace=False)]
            scout = self.task(Completed(Dataset(some, rows.data.columns)), rng, progress)
            start = orders.order_search(replace(scout, start=rows.graph))
            graph = orders.order_search(replace(task, start=start, effort=self.effort / 5))
        else:
            graph = _BY_SCORE[self.search](replace(task, start=rows.graph))
        places = np.argsort(order)
        parents = [sorted(order[graph.parents(place)].tolist()) for place in places]
        return Graph.of(parents), rows.data.take(places) if rows.graph else sample.whole_rows()

    def complete(self, sample: Sample, rng: Generator, progress: Progress) -> Completed:
        """Fill in missing cells by structural EM (Friedman 1997): fit, fill in, search, repeat."""
        if not sample.absent.any():
            return Completed(sample.whole_rows())
        quick = replace(self, search="order", score=None)
        graph, guess = graph_of(sample.columns.names, self.required), None
        copies = 1 if sample.numeric else min(max(_DRAWN_ROWS // len(sample.values), 1), _COPIES)
        for turn in range(1, _ROUNDS + 1):
            progress.stage = f"structural EM, round {turn}: "
            network = Estimator(iterations=_ITERATIONS).fit(graph, sample, rng, progress, guess)
            if isinstance(network, GaussianNetwork):
                guess = expected_moments(network, sample)[0]
            else:
                filled = network.tree.complete(sample.values.repeat(copies, axis=0), rng)[1]
                guess = Dataset(filled, sample.columns)
            task = quick.task(Completed(guess, copies), rng, progress)
            old, graph = graph, edges.tabu(replace(task, start=graph))
            if progress.expired or {*map(frozenset, old.edges)} == {*map(frozenset, graph.edges)}:
                break
        progress.stage = ""
        assert guess is not None
        return Completed(guess, copies, graph)
