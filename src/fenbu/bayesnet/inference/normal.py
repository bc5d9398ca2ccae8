"""Conditioning a Gaussian on rows of evidence, in closed form."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from fenbu import checks
from fenbu.arrays import Floats, Ints
from fenbu.bayesnet import coding
from fenbu.bayesnet.inference.answers import Beliefs, Normal
from fenbu.bayesnet.intervals import number_in
from fenbu.bayesnet.named import Named, generator
from fenbu.errors import InputError
from fenbu.models.gaussian import Gaussian
from fenbu.tables import Column, Table, label

# Matrix entries handled at a time.
_BLOCK = 2**21


class Conditional(NamedTuple):
    """Some ``rows`` that each lack k variables, the (rows, k) ``unknown``.

    Those have the distribution ``means + roots @ z``, for standard normal z. ``logs`` is the log
    density of what each row holds.
    """

    rows: Ints
    unknown: Ints
    means: Floats
    roots: Floats
    logs: Floats


def condition(mean: Floats, whitening: Floats, values: Floats) -> Iterator[Conditional]:
    """Condition on each row of ``values``, where NaN is unknown.

    ``whitening @ (x - mean)`` is standard normal, and its determinant is its diagonal's product.
    Least squares by QR never forms the covariance, so near-exact relations keep their accuracy.
    """
    absent, size = np.isnan(values), len(mean)
    counts, log_scale = absent.sum(axis=1), np.log(whitening.diagonal()).sum()
    for k in np.unique(counts).tolist():
        alike = np.flatnonzero(counts == k)
        for rows in np.array_split(
            alike, min(len(alike), 1 + len(alike) * size * (k + 1) // _BLOCK)
        ):
            unknown = absent[rows].nonzero()[1].reshape(len(rows), k)
            z = np.where(absent[rows], 0.0, values[rows] - mean) @ whitening.T
            shared = unknown[:1] if (unknown == unknown[0]).all() else unknown
            q, r = np.linalg.qr(whitening.T[shared].transpose(0, 2, 1))
            roots, along = np.linalg.inv(r), q.transpose(0, 2, 1) @ z[..., None]
            rest = z - (q @ along)[..., 0]
            logs = log_scale - np.log(np.abs(r.diagonal(axis1=1, axis2=2))).sum(axis=1)
            logs = logs - ((rest * rest).sum(axis=1) + (size - k) * math.log(2 * math.pi)) / 2
            means = mean[unknown] - (roots @ along)[..., 0]
            yield Conditional(rows, unknown, means, np.broadcast_to(roots, (len(rows), k, k)), logs)


class NormalReasoning(Named):
    """The queries of a discrete network, for a Gaussian. See `condition` for the attributes."""

    mean: Floats
    whitening: Floats

    def sample(self, n: int, rng: Generator) -> Floats:
        raise NotImplementedError

    def query(self, targets: Any = None, evidence: coding.Evidence = None) -> Beliefs:
        """The mean and deviation of each of ``targets``, or of every unobserved variable."""
        nodes, mean, root = self._given(targets, evidence)
        normals = map(Normal, mean.tolist(), np.hypot.reduce(root, axis=1, initial=0).tolist())
        return Beliefs(zip(self.columns.take(nodes).names, normals, strict=True))

    def joint(self, targets: Any, evidence: coding.Evidence = None) -> Gaussian:
        """The distribution of ``targets`` together, with its ``mean`` and ``covariance``."""
        nodes, mean, root = self._given(targets, evidence)
        factor = np.zeros((len(nodes), len(nodes)))
        factor[:, : root.shape[1]] = np.linalg.qr(root.T).R.T
        return Gaussian(mean, np.copysign(1, factor.diagonal()) * factor, self.columns.take(nodes))

    def log_probability(self, evidence: coding.Evidence) -> float:
        """The log of the density of ``evidence``."""
        return float(next(self.conditioned(self._row(evidence)[None])).logs[0])

    def simulate(self, n: int, seed: int | None = 0, evidence: coding.Evidence = None) -> Table:
        """A table of ``n`` independent rows, which agree with any ``evidence``."""
        count, rng = self._row_count(n), generator(seed)
        if evidence is None:
            rows = self.sample(count, rng)
        else:
            _, mean, root = self._given(self.variables, evidence)
            rows = mean + rng.standard_normal((count, root.shape[1])) @ root.T
        columns = (Column(values, kind="numeric") for values in rows.T)
        return Table(dict(zip(self.columns.names, columns, strict=True)))

    def predict(self, table: Any, target: str) -> Table:
        """For each row, the mean of ``target`` given the rest, and a column ``sd(target)``."""
        read, name = coding.read_for(table, dict.fromkeys(self.variables, ())), label(target)
        return normal_prediction(name, self.forecast(read, name)[1], read.notes)

    def forecast(self, table: Table, target: str) -> tuple[Floats, Floats]:
        """The arrays behind `predict`: the log density of each row's evidence, and the rest."""
        node = self.columns.index(target)
        logs, found = np.empty(table.rows), np.empty((table.rows, 2))
        for part in self.conditioned(self._values(table, skip=target)):
            own = part.unknown == node
            logs[part.rows], found[part.rows, 0] = part.logs, part.means[own]
            found[part.rows, 1] = np.hypot.reduce(part.roots[own], axis=1, initial=0)
        return logs, found

    def impute(self, table: Any) -> Table:
        """The table, with each missing cell set to its mean given the rest of its row."""
        read = coding.read_for(table, dict.fromkeys(self.variables, ()))
        values = self._values(read)
        for part in self.conditioned(values):
            values[part.rows[:, None], part.unknown] = part.means
        for name, column in zip(self.columns.names, values.T, strict=True):
            read[name] = Column(column, kind="numeric")
        return read

    def log_likelihood(self, table: Any) -> Floats:
        """The log density of what each row holds."""
        values = self._values(coding.read_for(table, dict.fromkeys(self.variables, ())))
        logs = np.empty(len(values))
        for part in self.conditioned(values):
            logs[part.rows] = part.logs
        return logs

    def conditioned(self, values: Floats) -> Iterator[Conditional]:
        """See `condition`."""
        return condition(self.mean, self.whitening, values)

    def _values(self, table: Table, skip: str | None = None) -> Floats:
        values = np.full((table.rows, len(self.mean)), np.nan)
        names = [name for name in self.columns.names if name in table and name != skip]
        values[:, list(map(self.columns.index, names))] = table.numbers(names, missing=True)
        return values

    def _row(self, evidence: coding.Evidence) -> Floats:
        row = np.full(len(self.mean), np.nan)
        for node, value in coding.observations(self.columns, evidence).items():
            row[node] = number_in(label(value))
            if not np.isfinite(row[node]):
                name = self.columns.names[node]
                raise InputError(f"{name} must be a finite number, not {checks.brief(value)}.")
        return row

    def _given(self, targets: Any, evidence: coding.Evidence) -> tuple[list[int], Floats, Floats]:
        """The targets' numbers, their means, and a square root of their covariance."""
        row = self._row(evidence)
        nodes = coding.nodes_of(self.columns, targets, set(np.flatnonzero(np.isfinite(row))))
        part = next(self.conditioned(row[None]))
        root = np.zeros((len(row), part.unknown.size))
        row[part.unknown[0]], root[part.unknown[0]] = part.means[0], part.roots[0]
        return nodes, row[nodes], root[nodes]


def normal_prediction(name: str, found: Floats, notes: list[str]) -> Table:
    """The table that `NormalReasoning.predict` returns."""
    mean, sd = (Column(values, kind="numeric") for values in found.T)
    return Table({name: mean, f"sd({name})": sd}, notes=notes)
