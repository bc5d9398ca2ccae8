"""The questions that a discrete network answers, directed or not."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu import checks
from fenbu.arrays import Array, Floats
from fenbu.bayesnet import coding
from fenbu.bayesnet.coding import Evidence
from fenbu.bayesnet.inference import sampling
from fenbu.bayesnet.inference.answers import Accuracy, Beliefs, Distribution, Explanation, spelled
from fenbu.bayesnet.inference.buckets import UNKNOWN
from fenbu.bayesnet.inference.junction import JunctionTree
from fenbu.bayesnet.inference.loopy import propagate_beliefs
from fenbu.bayesnet.named import Named, generator
from fenbu.errors import ImpossibleEvidence, InputError, LimitError
from fenbu.models.factors import Factors
from fenbu.models.protocols import Model
from fenbu.tables import Column, Table, label

METHODS = ("exact", "loopy", "logic", "weighting", "gibbs")

# Probabilities held at once while a table is predicted.
_BLOCK = 2**22


class Reasoning(Named):
    """Queries of a distribution in proportion to exp(``factors``)."""

    factors: Factors

    def sample(self, n: int, rng: Generator) -> Array:
        raise NotImplementedError

    def _sample_by_column(self, n: int, rng: Generator) -> Array:
        """As `sample`, in whichever layout makes a table's columns fastest."""
        return self.sample(n, rng)

    def _proposal(self, codes: Array) -> Model:
        """A distribution that agrees with ``codes``, to draw weighted samples from."""
        raise NotImplementedError

    def _pruned(self, rows: Array, targets: Sequence[int]) -> Array:
        """``rows``, with `IRRELEVANT` for variables that change nothing about ``targets``."""
        return rows

    @property
    def _log_total(self) -> float:
        return 0.0

    @cached_property
    def states(self) -> dict[str, tuple[str, ...]]:
        """Each variable's states, in the order of its table."""
        named = zip(self.columns.names, self.columns.labels, strict=True)
        return {name: tuple(map(label, labels)) for name, labels in named}

    @cached_property
    def tree(self) -> JunctionTree:
        """The engine of the exact answers."""
        return JunctionTree(self.factors)

    def query(
        self,
        targets: Any = None,
        evidence: Evidence = None,
        *,
        method: str = "exact",
        samples: int = 50_000,
        iterations: int = 200,
        seed: int | None = 0,
    ) -> Beliefs:
        """The distribution of each of ``targets``, or of every unobserved variable.

        Args:
            evidence: a state for each observed variable, or a number if its states are intervals.
            method: exact, loopy (belief propagation), logic (sampling), weighting (by
                likelihood) or gibbs. The answer's ``accuracy`` says how an approximation went.
            samples: for the sampling methods.
            iterations: the most for loopy.
        """
        codes, observed = self._codes(evidence)
        nodes, accuracy = coding.nodes_of(self.columns, targets, observed), Accuracy()
        if method == "exact":
            rows = codes[None] if targets is None else self._pruned(codes[None], nodes)
            logs, (shares,) = self.tree.marginals(rows)
            self._require_possible(logs[0], codes)
        else:
            counts = checks.whole("samples", samples, 100), checks.whole("iterations", iterations)
            shares, accuracy = self._approximate(codes, nodes, method, *counts, generator(seed))
        flat, starts = np.minimum(shares, 1.0).tolist(), self.columns.offsets.tolist()
        names, states, beliefs = self.columns.names, self.states, Beliefs()
        for i in nodes:
            pairs = zip(states[names[i]], flat[starts[i] : starts[i + 1]])  # noqa: B905
            beliefs[names[i]] = Distribution(pairs)
        beliefs.accuracy = accuracy
        return beliefs

    def _approximate(
        self, codes: Array, nodes: list[int], method: str, n: int, most: int, rng: Generator
    ) -> tuple[Floats, Accuracy]:
        if checks.one_of("method", method, METHODS) == "loopy":
            if (found := propagate_beliefs(self.factors, codes, most)) is None:
                raise self._impossible(codes)
            return found
        if method == "logic":
            found = sampling.by_rejection(self, codes, nodes, n, rng)
        else:
            engine = sampling.by_weighting if method == "weighting" else sampling.by_gibbs
            found = engine(self.factors, self._proposal(codes), codes, nodes, n, rng)
        if found is None:
            with suppress(LimitError):
                self._require_possible(self._log_sums(codes[None])[0], codes)
            raise InputError(
                f"None of {n:,} samples agreed with the evidence. Draw more, or use another method."
            )
        return found

    def joint(self, targets: Any, evidence: Evidence = None) -> dict[tuple[str, ...], float]:
        """The probability of each combination of the states of ``targets``, in their order."""
        codes, observed = self._codes(evidence)
        nodes = coding.nodes_of(self.columns, targets, observed)
        log, table = self.tree.joint(self._pruned(codes[None], nodes)[0], nodes)
        self._require_possible(log, codes)
        states = product(*(self.states[self.columns.names[i]] for i in nodes))
        return dict(zip(states, table.ravel().tolist(), strict=True))

    def probability(self, evidence: Evidence) -> float:
        """The probability of ``evidence``, which may be zero."""
        return math.exp(self.log_probability(evidence))

    def log_probability(self, evidence: Evidence) -> float:
        """Its natural log, which does not underflow."""
        return min(0.0, float(self._log_sums(self._codes(evidence)[0][None])[0]))

    def most_probable(self, evidence: Evidence = None) -> Explanation:
        """The jointly most probable states of all the unobserved variables."""
        codes, observed = self._codes(evidence)
        (log,), (best,) = self.tree.complete(codes[None])
        self._require_possible(log, codes)
        chosen = zip(self.states.items(), best.tolist(), strict=True)
        pairs = [(name, states[code]) for (name, states), code in chosen]
        share = math.exp(min(0.0, log - self._log_total - self._log_sums(codes[None])[0]))
        return Explanation((pair for i, pair in enumerate(pairs) if i not in observed), share)

    def simulate(self, n: int, seed: int | None = 0, evidence: Evidence = None) -> Table:
        """A table of ``n`` independent rows, which agree with any ``evidence``."""
        count, rng = self._row_count(n), generator(seed)
        codes, observed = self._codes(evidence)
        rows = self._draw(codes, count, rng) if observed else self._sample_by_column(count, rng)
        return coding.decode(rows, self.states)

    def predict(self, table: Any, target: str) -> Table:
        """For each row, the likeliest state of ``target`` and a column ``P(state)`` for each.

        The evidence is whatever else the row holds. The target's own column is not looked at.
        """
        read, name = coding.read_for(table, self.states), label(target)
        logs, shares = self.forecast(read, name)
        _require_possible_rows(logs, read)
        return prediction(name, self.states[name], shares, read.notes)

    def forecast(self, table: Table, target: str) -> tuple[Floats, Floats]:
        """The arrays behind `predict`: the log-probability of each row's evidence, and the rest."""
        node, offsets = self.columns.index(target), self.columns.offsets
        rows = self._pruned(coding.encode(table, self.states, skip=target), [node])
        logs, shares = np.empty(len(rows)), np.empty((len(rows), self.columns.arities[node]))
        step = max(1, _BLOCK // int(offsets[-1]))
        for first in range(0, len(rows), step):
            logs[first : first + step], block = self.tree.marginals(rows[first : first + step])
            shares[first : first + step] = block[:, offsets[node] : offsets[node + 1]]
        return logs, shares

    def impute(self, table: Any) -> Table:
        """The table, with the missing cells of each row set to their most probable combination."""
        read = coding.read_for(table, self.states)
        logs, rows = self.tree.complete(coding.encode(read, self.states))
        _require_possible_rows(logs, read)
        for name, guess in coding.decode(rows, self.states).items():
            read[name] = coding.filled_in(read[name], guess) if name in read else guess
        return read

    def log_likelihood(self, table: Any) -> Floats:
        """The log-probability of what each row holds."""
        return self._log_sums(coding.encode(coding.read_for(table, self.states), self.states))

    def _codes(self, evidence: Evidence) -> tuple[Array, dict[int, Any]]:
        codes = np.full(len(self.columns), UNKNOWN, np.int32)
        observed = coding.observations(self.columns, evidence)
        for node, value in observed.items():
            name = self.columns.names[node]
            codes[node] = coding.code_of(name, self.states[name], value)
        return codes, observed

    def _log_sums(self, rows: Array) -> Floats:
        return self.tree.log_sums(self._pruned(rows, [])) - self._log_total

    def _draw(self, codes: Array, n: int, rng: Generator) -> Array:
        logs, rows = self.tree.complete(np.broadcast_to(codes, (n, len(codes))), rng)
        self._require_possible(logs.min(initial=0), codes)
        return rows.astype(self.columns.dtype)

    def _require_possible(self, log: float, codes: Array) -> None:
        if log == -math.inf:
            raise self._impossible(codes)

    def _impossible(self, codes: Array) -> ImpossibleEvidence:
        named = zip(self.states.items(), codes.tolist(), strict=True)
        given = [(name, states[code]) for (name, states), code in named if code >= 0]
        return ImpossibleEvidence(
            f"The evidence {spelled(dict(given[:12]))}{', ...' * (len(given) > 12)} has "
            "probability zero in this network. Check it, or the zeros in the network's tables."
        )


def prediction(name: str, states: Sequence[str], shares: Floats, notes: Sequence[str]) -> Table:
    """The table that `Reasoning.predict` returns."""
    columns = {
        f"P({state})": Column(shares[:, k], kind="numeric") for k, state in enumerate(states)
    }
    return Table({name: Column(shares.argmax(axis=1), states), **columns}, notes=notes)


def _require_possible_rows(logs: Floats, table: Table) -> None:
    for row in np.flatnonzero(logs == -np.inf)[:1].tolist():
        raise ImpossibleEvidence(
            f"{table.place(row)} has probability zero in this network. Check the row, or the zeros "
            "in the network's tables."
        )
