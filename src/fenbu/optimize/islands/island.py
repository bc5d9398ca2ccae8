"""One island: a search that is driven by messages, so that it can live in another process."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.optimize.method import Context, Method, Search
from fenbu.spaces.regions import Region


class Charter(NamedTuple):
    """All that makes an island. The same charter and messages give the same replies."""

    method: Method
    region: Region
    seed: int
    x0: Array | None
    budget: int | None
    width: int
    noisy: bool


class Message(NamedTuple):
    """The values of the last batch; points from a neighbour; and how many to send to the next."""

    values: Floats | None
    arrivals: Array | None = None
    restart: bool = False
    samples: int = 0
    wants_model: bool = False


class Reply(NamedTuple):
    """The next batch, with the samples and the model that were asked for, if there is a model."""

    points: Array
    samples: Array | None
    model: Any


class Island:
    """Runs the charter's method for ever, with restarts.

    A method that learns from the points as evaluated (the EDAs) gets arrivals in place of some of
    its own. Any other can only start afresh from one, which it does if told to ``restart``.
    """

    def __init__(self, charter: Charter) -> None:
        self._charter, self._space = charter, charter.region.space
        self._rng = np.random.default_rng(charter.seed)
        self._source: Callable[[], Any] | None = None
        self._receptive, self._batch, self._sent = False, np.empty(0), np.empty(0)
        self._search = self._start(charter.x0)

    def _start(self, x0: Array | None) -> Search:
        charter = self._charter
        context = Context(
            x0, charter.budget, charter.width, self._publish, self._evaluated, noisy=charter.noisy
        )
        if not self._space.dimension:
            return _repeat(self._space.sample(1, self._rng))
        return charter.method.search(self._space, self._rng, context)

    def _publish(self, source: Callable[[], Any]) -> None:
        self._source = source

    def _evaluated(self, batch: Array) -> Array:
        self._receptive = True
        return self._sent if batch is self._batch else batch

    def model(self) -> Any:
        """The method's latest model, or None."""
        return self._source and self._source()

    def step(self, message: Message) -> Reply:
        """Take the last batch's values, and make the next."""
        values: Any = message.values
        arrivals = message.arrivals
        if arrivals is not None and message.restart and not self._receptive:
            self._search, values = self._start(arrivals[0]), None
        try:
            self._batch = self._search.send(values)
        except StopIteration:
            self._search = self._start(None)
            self._batch = next(self._search)
        self._sent = self._batch
        if arrivals is not None and self._receptive and len(self._batch) > 1:
            arrivals = arrivals[: math.ceil(len(self._batch) / 4)]
            self._sent = np.concatenate((arrivals, self._batch[len(arrivals) :]))
        model = self.model() if message.samples or message.wants_model else None
        samples = None
        if message.samples and model is not None:
            drawn = np.clip(
                model.sample(message.samples, self._rng), self._space.low, self._space.high
            )
            samples = drawn.astype(self._space.dtype)
        points = self._charter.region.embed(self._sent)
        return Reply(points, samples, model if message.wants_model else None)


def _repeat(points: Array) -> Search:
    while True:
        yield points
