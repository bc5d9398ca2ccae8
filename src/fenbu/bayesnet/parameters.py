"""Estimating the parameters of a given graph."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.bayesnet.gaussian import GaussianNetwork
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.incomplete import TOLERANCE, Incomplete, count
from fenbu.bayesnet.network import Network, table_starts
from fenbu.bayesnet.posterior import Contexts, Posterior
from fenbu.bayesnet.progress import Progress
from fenbu.bayesnet.sample import Sample
from fenbu.errors import InputError
from fenbu.models.display import counted
from fenbu.stats.dataset import Dataset
from fenbu.stats.moments import LEAST_RESIDUAL, Moments

ESTIMATES = ("mean", "map", "mle")
METHODS = ("em", "gibbs", "laplace", "variational")


@dataclass(frozen=True)
class Estimator:
    """The settings of `fenbu.bayesnet.fit`."""

    estimate: str = "mean"
    prior: float | None = None
    sample_size: float | None = None
    method: str = "em"
    iterations: int = 1000

    def __post_init__(self) -> None:
        checks.one_of("estimate", self.estimate, ESTIMATES)
        checks.one_of("method", self.method, METHODS)
        checks.whole("iterations", self.iterations, 2)
        if self.prior is not None and self.sample_size is not None:
            raise InputError("Give the prior by prior or by sample_size, not both.")
        if self.method != "em" and self.estimate != "mean":
            raise InputError(
                f"The {self.method} method gives the mean. Use em for {self.estimate}."
            )

    def fit(
        self,
        graph: Graph,
        sample: Sample,
        rng: Generator,
        progress: Progress,
        guess: Dataset | None = None,
    ) -> Network | GaussianNetwork:
        """The network. If cells are missing, EM starts from ``guess``, in which they are not."""
        if sample.numeric:
            if self.prior or self.sample_size or self.estimate == "map" or self.method != "em":
                raise InputError(
                    "A Gaussian network is fitted by least squares and EM. For priors and "
                    "posteriors, give bins for a discrete one."
                )
            return _regress(graph, sample, int(self.iterations), progress, guess)
        shape = Network(sample.columns, graph, np.ones(table_starts(sample.columns, graph)[-1]))
        contexts = Contexts(shape)
        prior = self._prior(shape, contexts)
        added = {"mean": prior, "map": np.maximum(prior - 1, 0), "mle": 0 * prior}[self.estimate]
        if not sample.absent.any():
            counts = count(shape, sample.whole_rows())
            network = Network(sample.columns, graph, contexts.normalized(counts + added))
            network.posterior = Posterior(
                shape, counts + prior, contexts.log_marginal(prior, counts)
            )
            return network
        rows = Incomplete(shape, sample, prior, progress)
        if self.method == "laplace":
            rows.free_entries(prior)  # Refuse early.
        step = rows.variational if self.method == "variational" else rows.em(added)
        start = None
        if guess is not None:
            start = count(shape, guess) * len(sample.values) / len(guess) + prior
        counts, history, converged = rows.climb(step, int(self.iterations), rng, start)
        tables, posterior = contexts.normalized(counts + added), None
        note = _ending(self.method == "variational", history, converged)
        if self.method == "variational":
            posterior = Posterior(shape, counts + prior, history[-1])
        elif self.method == "laplace":
            posterior = Posterior(shape, *rows.laplace(tables, rng))
        elif self.method == "gibbs":
            draws = rows.gibbs(counts, checks.whole("iterations", self.iterations, 100), rng)
            tables, posterior = draws.mean(axis=0), Posterior(shape, draws, None)
            batches = [batch.mean(axis=0) for batch in np.array_split(draws, 10)]
            error = np.std(batches, axis=0, ddof=1).max() / np.sqrt(len(batches))
            note = (
                f"Gibbs sampling made {len(draws):,} draws, with standard error up to {error:.2g}."
            )
        network = Network(sample.columns, graph, tables)
        network.posterior, network.history, network.notes = posterior, history, [note]
        return network

    def _prior(self, network: Network, contexts: Contexts) -> Floats:
        if self.sample_size is not None:
            sizes = np.diff(network.starts)
            return checks.positive("sample_size", self.sample_size, 1e15) / sizes.repeat(sizes)
        if self.prior is not None:
            return np.full(contexts.size, checks.positive("prior", self.prior, 1e15))
        # A peak lies on the boundary unless every count of the prior is above 1.
        return 1 / contexts.arities + (self.estimate == "map")


def _regress(
    graph: Graph, sample: Sample, iterations: int, progress: Progress, guess: Dataset | None
) -> GaussianNetwork:
    if not sample.absent.any():
        return GaussianNetwork.fit(graph, sample.whole_rows())
    data = guess or Dataset(
        np.where(sample.absent, np.nanmean(sample.values, axis=0), sample.values), sample.columns
    )
    history, converged = list[float](), False
    while len(history) < iterations and not converged:
        network = GaussianNetwork.fit(graph, data)
        data, objective = expected_moments(network, sample)
        # Unbiased variances are not quite the likeliest, so the objective may settle from above.
        converged = bool(history) and abs(objective - history[-1]) < TOLERANCE * len(data)
        history.append(objective)
        progress(f"fitting, iteration {len(history):,}, objective {objective:,.2f}")
    network.history, network.notes = history, [_ending(False, history, converged)]
    return network


def expected_moments(network: GaussianNetwork, sample: Sample) -> tuple[Dataset, float]:
    """EM's E step: rows filled in, whose moments include what that leaves open; the likelihood."""
    values, total = sample.values.copy(), 0.0
    units = np.nanmax(values, axis=0) - np.nanmin(values, axis=0) + network.noise
    spread = np.zeros((len(units), len(units)))
    for part in network.conditioned(sample.values):
        values[part.rows[:, None], part.unknown], total = part.means, total + part.logs.sum()
        roots = part.roots / units[part.unknown, None]
        cells = part.unknown[:, :, None], part.unknown[:, None, :]
        np.add.at(spread, cells, roots @ roots.transpose(0, 2, 1) / len(values))
    data = Dataset(values, sample.columns)
    mean, deviations, correlations = data.moments
    covariance = correlations * np.outer(deviations / units, deviations / units) + spread
    scales = np.sqrt(covariance.diagonal())
    correlations = covariance / np.outer(scales, scales) + LEAST_RESIDUAL * np.eye(len(mean))
    data.moments = Moments(mean, scales * units, correlations)
    return data, float(total)


def _ending(variational: bool, history: list[float], converged: bool) -> str:
    name, length = "Variational Bayes" if variational else "EM", counted(len(history), "iteration")
    if converged:
        return f"{name} converged in {length}."
    return f"{name} had NOT CONVERGED after {length}. Fit again with more."
