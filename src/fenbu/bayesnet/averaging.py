"""Averaging over graphs, where the data do not settle on one."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.bayesnet.coding import Evidence, read_for
from fenbu.bayesnet.equivalence import Edge, ancestors, pattern_of
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.inference.answers import Accuracy, Beliefs, Distribution, Normal
from fenbu.bayesnet.inference.normal import normal_prediction
from fenbu.bayesnet.inference.queries import prediction
from fenbu.bayesnet.named import generator
from fenbu.bayesnet.parameters import Estimator
from fenbu.bayesnet.progress import Progress
from fenbu.bayesnet.sample import Bins, Sample
from fenbu.bayesnet.search.sums import Averaged, exact_average, order_mcmc
from fenbu.bayesnet.structure import Structure
from fenbu.models.display import counted, listing
from fenbu.tables import Table, label

METHODS = ("mcmc", "exact", "bootstrap")


def average(
    table: Any,
    method: str = "mcmc",
    *,
    score: str | None = None,
    search: str = "order",
    samples: int = 100,
    required: Any = (),
    forbidden: Any = (),
    max_parents: int | None = None,
    bins: Bins = None,
    sample_size: float = 1.0,
    effort: float = 1.0,
    seed: int | None = 0,
    progress: bool | None = None,
) -> "Average":
    """How sure each edge is, and predictions that weigh many graphs. See `learn` for the rest.

    Args:
        method: mcmc or exact for posterior probabilities; bootstrap for the share of resampled
            tables in which ``search`` finds the edge.
        score: for a posterior, bdeu or bge-scaled unless named.
        samples: the graphs to keep for predictions, and the bootstrap's resamples.
    """
    checks.one_of("method", method, METHODS)
    count, rng = checks.whole("samples", samples), generator(seed)
    rest = required, forbidden, max_parents, None, sample_size
    sample = Structure(score, search, *rest).read(table, bins)
    with Progress(progress) as report:
        if method == "bootstrap":
            settings = Structure(score, search, *rest, effort=checks.positive("effort", effort) / 4)
            return Average(sample, *_bootstrap(settings, sample, count, rng, report))
        name = score or ("bge-scaled" if sample.numeric else "bdeu")
        settings = Structure(name, "order", *rest, effort=effort)
        task = settings.task(settings.complete(sample, rng, report), rng, report)
        return Average(sample, *(order_mcmc if method == "mcmc" else exact_average)(task, count))


def _bootstrap(
    settings: Structure, sample: Sample, count: int, rng: Generator, progress: Progress
) -> Averaged:
    """An edge that a resample's data cannot direct counts half each way."""
    size, rows, graphs = len(sample.columns), len(sample.values), []
    found, known = np.zeros((size, size)), sample.columns.index
    fixed = [(known(a), known(b)) for a, b in settings.required]
    fixed += [
        (known(b), known(a)) for a, b in settings.forbidden if {a, b} <= {*sample.columns.names}
    ]
    for turn in range(count):
        progress(f"bootstrap, resample {turn + 1:,} of {count:,}")
        values = sample.values[rng.integers(rows, size=rows)]
        lost = (np.isnan(values) if sample.numeric else values < 0).all(axis=0)
        values[:, lost] = sample.values[:, lost]  # A sparse column must keep some of its values.
        graphs.append(settings.find(Sample(sample.columns, values), rng, Progress())[0])
        pattern = pattern_of(graphs[-1], fixed)
        for child in range(size):
            found[list(pattern.parents[child]), child] += 1 / count
            found[list(pattern.loose[child]), child] += 0.5 / count
    found = np.minimum(found, 1.0)
    error = float(np.sqrt(found * (1 - found) / count).max())
    detail = f"{counted(count, 'resample')}, standard error up to {error:.2g}"
    return found, graphs, Accuracy("bootstrap", True, error, detail)


class Average:
    """The result of `average`.

    Attributes:
        edges: the probability or strength of each (parent, child), highest first. Others have 0.
        accuracy: how they were found, and whether the chains agreed.
    """

    def __init__(
        self, sample: Sample, matrix: Floats, graphs: list[Graph], accuracy: Accuracy
    ) -> None:
        self._sample, self._matrix, self._graphs = sample, matrix, graphs
        self.accuracy, self.notes, names = accuracy, list(sample.notes), sample.columns.names
        pairs = sorted(np.argwhere(matrix).tolist(), key=lambda pair: -matrix[pair[0], pair[1]])
        self.edges = {(names[a], names[b]): float(matrix[a, b]) for a, b in pairs}

    def probability(self, parent: str, child: str) -> float:
        """Of this edge. Add its reverse for the probability that the two are joined."""
        a, b = (self._sample.columns.index(label(name)) for name in (parent, child))
        return float(self._matrix[a, b])

    def consensus(self, threshold: float = 0.5) -> list[Edge]:
        """The pairs joined more often than ``threshold``, each the likelier way that is acyclic."""
        columns, least = self._sample.columns, checks.number("threshold", threshold, 0, 1)
        parents: list[set[int]] = [set() for _ in columns.names]
        for edge in self.edges:
            a, b = map(columns.index, edge)
            if self._matrix[a, b] + self._matrix[b, a] > least and b not in ancestors(parents, [a]):
                parents[b].add(a)
        return Graph.of(list(map(sorted, parents))).named_edges(columns.names)

    @cached_property
    def networks(self) -> list[tuple[float, Any]]:
        """The graphs that were drawn, each with its share of the draws and its parameters."""
        tally = Counter(tuple(tuple(g.parents(i)) for i in range(len(g))) for g in self._graphs)
        fit, total = Estimator(iterations=30).fit, len(self._graphs)
        return [
            (count / total, fit(Graph.of(parents), self._sample, generator(0), Progress()))
            for parents, count in tally.most_common()
        ]

    def query(self, targets: Any = None, evidence: Evidence = None) -> Beliefs:
        """As a network's, with each graph weighed by how well it also predicts the evidence."""
        answers = [network.query(targets, evidence) for _, network in self.networks]
        logs = np.array([[network.log_probability(evidence)] for _, network in self.networks])
        beliefs = Beliefs()
        for name, first in answers[0].items():
            parts = [answer[name] for answer in answers]
            if self._sample.numeric:
                beliefs[name] = Normal(*self._mix(logs, np.array(parts)[:, None])[0].tolist())
            else:
                mixed = self._mix(logs, np.array([[list(part.values())] for part in parts]))
                beliefs[name] = Distribution(zip(first, mixed[0].tolist(), strict=True))
        detail = f"the average of {counted(len(self._graphs), 'graph')} drawn"
        beliefs.accuracy = Accuracy("averaging", self.accuracy.converged, np.nan, detail)
        return beliefs

    def predict(self, table: Any, target: str) -> Table:
        """As a network's, averaged in the same way."""
        columns, name = self._sample.columns, label(target)
        states: dict[str, Sequence[str]] = dict(zip(columns.names, columns.labels, strict=True))
        read = read_for(table, states)
        logs, parts = zip(*(net.forecast(read, name) for _, net in self.networks), strict=True)
        mixed = self._mix(np.array(logs), np.array(parts))
        if self._sample.numeric:
            return normal_prediction(name, mixed, read.notes)
        return prediction(name, states[name], mixed, read.notes)

    def _mix(self, logs: Floats, parts: Floats) -> Floats:
        """From answers by network and row, either probabilities or (mean, sd), those by row."""
        weights = softmax(logs + np.log([[share] for share, _ in self.networks]), axis=0)
        mixed = (weights[..., None] * parts).sum(axis=0)
        if self._sample.numeric:
            spreads = np.hypot(parts[..., 0] - mixed[:, 0], parts[..., 1]) * np.sqrt(weights)
            mixed[:, 1] = np.hypot.reduce(spreads, axis=0)
        return mixed

    def __repr__(self) -> str:
        shown = set(self.consensus(0.1))
        lines = [
            f"{parent} -> {child}  {p:.3f}  (reversed {self.probability(child, parent):.3f})"
            for (parent, child), p in self.edges.items()
            if (parent, child) in shown
        ]
        title = f"Average over graphs of {counted(len(self._matrix), 'variable')}. {self.accuracy}"
        return "\n".join([listing(title, lines, len(lines)), *self.notes])
