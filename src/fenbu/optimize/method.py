"""What a search method is, and what it may know."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from fenbu import limits
from fenbu.arrays import Array, Floats
from fenbu.errors import InputError
from fenbu.spaces import Kind, Space

#: Yields (k, d) batches of points, receives their k values, and returns why it ended.
#: Lower values are better, and a failed evaluation arrives as infinity. Nobody changes a batch, or
#: its values, after handing it over. Under `Context.constrained`, each value is a row: the
#: objective's, then those of the constraints.
Search: TypeAlias = Generator[Array, Floats, str]


class Known(NamedTuple):
    """Evaluations from before a search, best first. Infeasible ones have huge values."""

    points: Array
    values: Floats


@dataclass(frozen=True)
class Context:
    """What a method may plan by.

    Attributes:
        x0: a point to start from, or None.
        budget: the expected number of evaluations, or None if unknown.
        width: the number of points that cost about as much as one, so are worth asking for at once.
        publish: takes a function that returns the model behind the next batches. The one in force
            when the best point is found is called later, for ``result.model``.
        evaluated: takes the batch just yielded, and returns the points that its values belong to.
            They differ where a repair or a local search stepped in.
        elastic: whether narrower batches cost only overhead, and leave no worker idle.
        constrained: whether values come as rows. Methods are wrapped so that they need not know.
        noisy: whether a point's value varies. Methods get averages, so they need not know either.
        known: earlier evaluations to start from, or None.
        client: a Dask client on which to build models, or None.
        changes: the budget and width, where they have changed since the run began. See `current`.
    """

    x0: Array | None = None
    budget: int | None = None
    width: int = 1
    publish: Callable[[Callable[[], Any]], None] = lambda source: None
    evaluated: Callable[[Array], Array] = lambda batch: batch
    elastic: bool = False
    constrained: bool = False
    noisy: bool = False
    known: Known | None = None
    client: Any = None
    changes: dict[str, Any] = field(default_factory=dict)

    def current(self) -> "Context":
        """This context with the budget and width of now. Resuming a checkpoint may change them."""
        return replace(self, **self.changes) if self.changes else self

    def show(self, model: Any) -> None:
        """Publish a model that is already built."""
        self.publish(lambda: model)


class Method(Protocol):
    """Settings, and a way to search. It never calls the objective, reads the clock or prints."""

    def search(self, space: Space, rng: np.random.Generator, context: Context) -> Search:
        """Start a search. A long step yields an empty batch, so that it can be stopped."""


def require_kind(method: object, space: Space, *kinds: Kind) -> None:
    """Refuse a space that ``method`` cannot search."""
    if space.kind not in kinds:
        raise InputError(
            f"{type(method).__name__} searches {' or '.join(kinds)} spaces, and this one is "
            f'{space.kind}. Use method="auto", which picks one that fits.'
        )


def require_pairwise(method: object, space: Space, instead: str) -> None:
    """Refuse a space with too many variables to keep a number for every pair."""
    remedy = f"{type(method).__name__} relates every pair of them. Use {instead}."
    limits.require(space.dimension, limits.PAIRWISE_VARIABLES, "variables", remedy)


def require_population(size: int, space: Space) -> None:
    """Refuse a population that would not fit in memory."""
    entries = size * space.dimension
    remedy = "Use a smaller population."
    limits.require(entries, limits.POPULATION_ENTRIES, "points times variables", remedy)


def nothing(space: Space) -> Array:
    """An empty batch."""
    return np.empty((0, space.dimension), space.dtype)


def relayed(search: Search, step: Callable[[Array], Generator[Array, Floats, Floats]]) -> Search:
    """``search``, with ``step`` in charge of getting the values of each batch."""
    values: Any = None
    while True:
        try:
            points = search.send(values)
        except StopIteration as end:
            return str(end.value)
        values = yield from step(points)


def mapped(search: Search, convert: Callable[[Floats], Floats]) -> Search:
    """``search``, with the values of each batch passed through ``convert``."""

    def step(points: Array) -> Generator[Array, Floats, Floats]:
        return convert((yield points))

    return relayed(search, step)
