"""What networks of every kind share."""

from collections.abc import Sequence
from typing import Any

from numpy.random import Generator

from fenbu import checks, limits
from fenbu.bayesnet.graph import Graph
from fenbu.files import PathLike
from fenbu.stats.columns import Columns


class Named:
    """A model over named variables.

    Attributes:
        notes: what learning or reading left out or assumed, as sentences to show the user.
    """

    columns: Columns
    notes: Sequence[str] = ()

    @property
    def variables(self) -> list[str]:
        """The variables' names."""
        return list(self.columns.names)

    def write(self, path: PathLike) -> None:
        """Save in the format that the extension names. See `fenbu.bayesnet.read`."""
        from fenbu.bayesnet.formats import write  # The formats import the networks.

        write(self, path)

    def _row_count(self, n: Any) -> int:
        count, remedy = checks.whole("n", n), "Simulate in parts, each with its own seed."
        limits.require(count * len(self.columns), limits.SIMULATED_CELLS, "cells", remedy)
        return count


class Directed(Named):
    """A model over a directed acyclic ``graph``.

    Attributes:
        history: the objective after each iteration, if it was fitted to rows with missing cells.
    """

    graph: Graph
    history: Sequence[float] = ()

    @property
    def edges(self) -> list[tuple[str, str]]:
        """Every (parent, child), by name."""
        return self.graph.named_edges(self.columns.names)

    def parents(self, name: str) -> list[str]:
        """A variable's parents, in the order of its table's axes or its slopes."""
        return [self.columns.names[i] for i in self.graph.parents(self.columns.index(name))]


def generator(seed: Any) -> Generator:
    """`checks.generator`, or the user's own."""
    return seed if isinstance(seed, Generator) else checks.generator(seed)
