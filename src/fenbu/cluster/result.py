"""What clustering found."""

from functools import cached_property
from typing import Any

import numpy as np

from fenbu.arrays import Floats, Ints
from fenbu.cluster.rows import Encoding, Rows
from fenbu.cluster.variational import Posterior, expect
from fenbu.files import PathLike
from fenbu.models.display import counted, frozen
from fenbu.stats.conjugate import Dirichlet
from fenbu.tables import Table, read_table
from fenbu.tables.display import figure, grid, paragraphs

# Rows whose shares are held at once, and the most columns and clusters in a summary.
_BATCH, _SHOWN_COLUMNS, _SHOWN_CLUSTERS = 2**16, 15, 8


class Clustering:
    """Clusters, numbered from 0 by falling size.

    Attributes:
        probabilities: (rows, clusters), each row's soft membership.
        labels: each row's most probable cluster.
        n_components: the normals in the mixture. A cluster that is not normal takes several.
        family: the covariance family of those components.
        evidence: the log evidence by number of components, each in its best family.
        evidence_by_family: the same, for every family that was fitted.
        numeric, categorical: the names of the columns used.
        notes: what was left out or assumed.
    """

    def __init__(
        self,
        table: Table,
        encoding: Encoding,
        rows: Rows,
        posterior: Posterior,
        groups: list[list[int]],
        evidence: dict[int, dict[str, float]],
        notes: list[str],
    ) -> None:
        self.table, self._encoding, self._posterior = table, encoding, posterior
        self.numeric, self.categorical = encoding.numeric, encoding.categorical
        self.family, self.n_components = posterior.family, len(posterior.counts)
        self.evidence_by_family, self.notes = evidence, notes
        self.evidence = {count: max(level.values()) for count, level in evidence.items()}
        self._members = np.array([np.isin(range(self.n_components), x) for x in groups], float)
        probabilities = self._probabilities(rows)
        sizes = np.bincount(probabilities.argmax(axis=1), minlength=len(groups))
        order = np.lexsort((probabilities.argmax(axis=0), -sizes))
        self._members, self.sizes = self._members[order], frozen(sizes[order])
        self.probabilities = frozen(probabilities[:, order])
        self.labels = self.probabilities.argmax(axis=1)
        if empty := int((sizes == 0).sum()):
            notes.append(f"No row is most likely to be in the last {counted(empty, 'cluster')}.")

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self._members)

    def _probabilities(self, rows: Rows) -> Floats:
        result = np.empty((len(rows), self.n_clusters))
        for first in range(0, len(rows), _BATCH):
            batch = np.arange(first, min(first + _BATCH, len(rows)))
            result[batch] = expect(rows.take(batch), self._posterior)[0].T @ self._members.T
        return np.minimum(result, 1, out=result)

    def predict_proba(self, table: Any) -> Floats:
        """The soft memberships of new rows. Missing cells and unseen labels are integrated out."""
        types = dict.fromkeys(self.numeric, "numeric")
        return self._probabilities(self._encoding.rows(read_table(table, types=types)))

    def predict(self, table: Any) -> Ints:
        """The most probable cluster of each new row."""
        return self.predict_proba(table).argmax(axis=1)

    @property
    def weights(self) -> Dirichlet:
        """The belief about each cluster's share of the population: see its mean and interval."""
        return Dirichlet(np.ones(self.n_clusters)).add(self._members @ self._posterior.counts)

    @cached_property
    def _moments(self) -> dict[str, tuple[Floats, Floats]]:
        moments = {}
        for name in self.numeric:
            values = self.table.numbers([name], missing=True)[:, 0]
            seen = ~np.isnan(values)
            values, shares = values[seen], self.probabilities[seen]
            # Far rows with a share of nearly 0 must not move a mean.
            shares = np.where(shares > 1e-30, shares, 0)
            totals, unit = shares.sum(axis=0), np.abs(values).max() or 1.0
            totals[totals < 1e-6] = np.nan
            means = values @ shares / totals
            squares = (shares * ((values[:, None] - np.nan_to_num(means)) / unit) ** 2).sum(axis=0)
            moments[name] = means, unit * np.sqrt(squares / totals)
        return moments

    @property
    def means(self) -> dict[str, Floats]:
        """Each numeric column's mean in each cluster. NaN if the cluster has no value there."""
        return {name: mean for name, (mean, _) in self._moments.items()}

    @property
    def sds(self) -> dict[str, Floats]:
        """Each numeric column's standard deviation in each cluster."""
        return {name: sd for name, (_, sd) in self._moments.items()}

    @cached_property
    def frequencies(self) -> dict[str, dict[str, Floats]]:
        """By column and label, that label's share in each cluster."""
        result = {}
        for name in self.categorical:
            column = self.table[name]
            places, size = column.codes.astype(np.int64) + 1, len(column.labels) + 1
            counts = np.array([np.bincount(places, p, size)[1:] for p in self.probabilities.T])
            shares = Dirichlet(counts + 1e-9).mean
            result[name] = dict(zip(column.labels, shares.T, strict=True))
        return result

    def plot(self, path: PathLike) -> None:
        """Draw the rows by cluster, and the evidence for each count, as .png, .svg or .pdf."""
        from fenbu.plot.clusters import draw_clusters

        draw_clusters(self, path)

    def __repr__(self) -> str:
        title = f"{counted(self.n_clusters, 'cluster')} in {counted(len(self.labels), 'row')}"
        if self.n_components != self.n_clusters:
            title += f", made of {self.n_components} components"
        title += f"; covariance family: {self.family}" if self.numeric else ""
        best = max(self.evidence.values())
        levels = [
            [count, f"{self.evidence[count] - best:.1f}", max(level, key=level.__getitem__)]
            for count, level in self.evidence_by_family.items()
            if abs(count - self.n_components) <= 8
        ]
        header = ["components", "log evidence, from the best", "family"][: 2 + bool(self.numeric)]
        evidence = grid([header, *(level[: len(header)] for level in levels)])
        return paragraphs(title, self._profiles(), evidence, "\n".join(self.notes))

    def _profiles(self) -> str:
        shown = range(min(self.n_clusters, _SHOWN_CLUSTERS))
        lines: list[list[Any]] = [
            ["cluster", *shown],
            ["rows", *(f"{self.sizes[k]:,}" for k in shown)],
        ]
        for name in self.numeric[:_SHOWN_COLUMNS]:
            mean, sd = self._moments[name]
            cells = (f"{figure(mean[k], sd[k], 3)} ± {figure(sd[k], digits=2)}" for k in shown)
            lines.append([name, *(cell.replace("nan ± nan", "") for cell in cells)])
        for name in self.categorical[:_SHOWN_COLUMNS]:
            shares = self.frequencies[name]
            tops = [max(shares, key=lambda label: shares[label][k]) for k in shown]
            lines.append([name, *(f"{top} {shares[top][k]:.0%}" for k, top in enumerate(tops))])
        hidden = {"column": len(self.numeric) + len(self.categorical) + 2 - len(lines)}
        hidden["cluster"] = self.n_clusters - len(shown)
        rest = " and ".join(
            counted(count, f"more {what}") for what, count in hidden.items() if count
        )
        return grid(lines) + f"\n  ... and {rest}" * bool(rest)
