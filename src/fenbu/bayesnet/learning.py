"""From a user's table to a network, a score or a test."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fenbu import checks, limits
from fenbu.bayesnet.building import columns_of
from fenbu.bayesnet.coding import read_for
from fenbu.bayesnet.dependence import Independence, Tests
from fenbu.bayesnet.equivalence import graph_of, name_list, named_pairs
from fenbu.bayesnet.gaussian import GaussianNetwork
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.named import generator
from fenbu.bayesnet.network import Network
from fenbu.bayesnet.parameters import Estimator
from fenbu.bayesnet.progress import Progress
from fenbu.bayesnet.sample import Bins, Sample, sample_of
from fenbu.bayesnet.structure import Structure
from fenbu.errors import InputError
from fenbu.stats.dataset import Dataset
from fenbu.tables import Table, label, read_table


def learn(
    table: Any,
    score: str | None = None,
    search: str = "order",
    seed: int | None = 0,
    *,
    required: Any = (),
    forbidden: Any = (),
    max_parents: int | None = None,
    bins: Bins = None,
    penalty: float | None = None,
    sample_size: float = 1.0,
    test: str | None = None,
    alpha: float = 0.01,
    max_given: int = 3,
    effort: float = 1.0,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Network | GaussianNetwork:
    """Learn a network's graph and parameters. It is Gaussian if every column is numeric.

    The result's ``notes`` say which columns were left out or cut into intervals.

    Args:
        table: a path, a data frame, a dict of columns, an array, or the result of `read_table`.
        score: sparse-bic (the default search's), bic or mdl (the others'), aic, loglik, k2, bdeu,
            or bge and bge-scaled for numeric columns.
        search: order, greedy, tabu, annealing, best-first (exact), pc or tree (Chow-Liu).
        required, forbidden: (parent, child) pairs.
        bins: how many intervals to cut numeric columns into; or by column, that or the cuts.
        penalty: multiplies the price of a parameter.
        sample_size: the weight of bdeu's or bge's prior, in rows.
        test, alpha, max_given: pc's test, its level, and the most variables to condition on.
        effort: scales the length of the order, tabu and annealing searches.
        time_limit: seconds after which the search ends with its best graph so far.
        progress: whether long work reports on standard error. None: if that is a terminal.
    """
    knowledge = required, forbidden, max_parents
    settings = Structure(
        score, search, *knowledge, penalty, sample_size, test, alpha, max_given, effort
    )
    rng, sample = generator(seed), settings.read(table, bins)
    with Progress(progress, time_limit) as report:
        graph, completed = settings.find(sample, rng, report)
        cut = ["The time limit ended the search."] * report.expired
        network = Estimator().fit(graph, sample, rng, report, completed)
    network.notes = [*sample.notes, *cut, *network.notes]
    return network


def fit(
    edges: Any,
    table: Any,
    estimate: str = "mean",
    *,
    prior: float | None = None,
    sample_size: float | None = None,
    hidden: Mapping[str, int | Sequence[Any]] | None = None,
    method: str = "em",
    iterations: int = 1000,
    bins: Bins = None,
    seed: int | None = 0,
    progress: bool | None = None,
) -> Network | GaussianNetwork:
    """The parameters of a given graph.

    Args:
        edges: (parent, child) pairs; or a network, whose variables and states are kept.
        estimate: the posterior's mean, its peak (map), or maximum likelihood (mle).
        prior: the Dirichlet count of every entry. By default each row of a table has 1 in all.
        sample_size: in place of that, the count of each whole table (BDeu).
        hidden: the states, or their number, of each variable that the table does not have.
        method: where cells are missing: em, or for a posterior gibbs, laplace or variational.
        iterations: the most of EM or variational Bayes, and the draws of Gibbs sampling.
    """
    estimator = Estimator(estimate, prior, sample_size, method, iterations)
    graph, sample = _graph_and_sample(edges, table, bins, None, _hidden_states(hidden))
    with Progress(progress) as report:
        network = estimator.fit(graph, sample, generator(seed), report)
    network.notes = [*sample.notes, *network.notes]
    return network


def score(
    edges: Any,
    table: Any,
    score: str = "bic",
    *,
    penalty: float | None = None,
    sample_size: float = 1.0,
    bins: Bins = None,
) -> float:
    """A graph's score on a complete table: a natural log, and higher is better. See `learn`."""
    settings = Structure(score, penalty=penalty, sample_size=sample_size)
    graph, sample = _graph_and_sample(edges, table, bins, settings.numeric, {}, whole=True)
    scorer, cost = settings.scorer(sample.whole_rows())
    total = sum(scorer.local(node, graph.parents(node)) for node in range(len(graph)))
    return total - cost * len(graph.edges)


def independence(
    table: Any, x: str, y: str, given: Any = (), test: str | None = None, *, bins: Bins = None
) -> Independence:
    """Test whether ``x`` and ``y`` are independent, ``given`` other columns.

    The ``test`` is g, g-adjusted, mi-adf or chi-square, or fisher-z for numeric columns.
    """
    names, read = [label(x), label(y), *name_list(given)], read_table(table)
    if len(set(names)) < len(names):
        raise InputError(f"A test needs different columns, not {', '.join(names)}.")
    chosen = _only(read, names)
    data = _whole(chosen, sample_of(chosen, bins, Structure(test=test).numeric, names))
    found = Tests(data, test)(0, np.array([1]), np.arange(2, len(names))[None])
    return Independence(*(value.item() for value in found))


def _graph_and_sample(
    edges: Any,
    table: Any,
    bins: Bins,
    numeric: bool | None,
    hidden: dict[str, Sequence[str]],
    whole: bool = False,
) -> tuple[Graph, Sample]:
    pairs, states = named_pairs(edges), {**getattr(edges, "states", {}), **hidden}
    if isinstance(edges, Network | GaussianNetwork):
        needed = [name for name in edges.variables if name not in hidden]
        read = _only(read_for(table, dict.fromkeys(needed, ()) | states), needed)
        numeric = numeric or (isinstance(edges, GaussianNetwork) and bins is None) or None
    else:
        needed, read = [name for edge in pairs for name in edge], read_table(table)
    for name in sorted(hidden.keys() & read.keys()):
        if not read[name].missing.all():
            raise InputError(f"{name} is a column of {read.source}, so it is not hidden.")
    sample = sample_of(read, bins, numeric, needed, states)
    if whole:
        _whole(read, sample)
    return graph_of(sample.columns.names, pairs), sample


def _hidden_states(hidden: Any) -> dict[str, Sequence[str]]:
    if not isinstance(hidden, Mapping | None):
        raise InputError(f"hidden must map names to states, not {checks.brief(hidden)}.")
    states = {}
    for name, given in (hidden or {}).items():
        if checks.is_number(given):
            limits.require(given, limits.STATES, f"states of {name}", "Use fewer.")
            given = range(checks.whole(f"the number of states of {name}", given, 2))
        states[label(name)] = columns_of([(name, given)]).labels[0]
    return states


def _only(table: Table, names: Sequence[str]) -> Table:
    return Table({name: table[name] for name in names}, table.source, table.notes, table.line_of)


def _whole(table: Table, sample: Sample) -> Dataset:
    for row, column in np.argwhere(sample.absent)[:1].tolist():
        raise InputError(
            f"{table.place(row, sample.columns.names[column])}: the value is missing, and this "
            "needs complete rows. Impute the table first, or use a network's log_likelihood."
        )
    return sample.whole_rows()
