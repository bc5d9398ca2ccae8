"""The island model."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from fenbu import checks, limits
from fenbu.arrays import Array
from fenbu.errors import InputError
from fenbu.optimize.constraints.ranking import ranks
from fenbu.optimize.islands.hosts import Local, Remote
from fenbu.optimize.islands.island import Charter, Message, Reply
from fenbu.optimize.method import Context, Method, Search
from fenbu.optimize.registry import resolve
from fenbu.spaces import Space
from fenbu.spaces.regions import Region, split

# The samples that stand for a model. An island takes up to a quarter of a batch from them.
_SAMPLES = 64


@dataclass(frozen=True)
class Islands:
    """``count`` runs of ``method`` side by side, whose batches are evaluated together.

    Choose it to keep several basins alive, to cover a domain region by region, or to spread the
    building of models over a Dask cluster. The result is the same wherever the islands run.

    Attributes:
        split: give each island its own region. They then exchange nothing.
        exchange: what each island sends to the next, around a ring: its best ``"points"``, samples
            of its ``"models"``, or None. An EDA takes them into its population. Other methods
            restart from a better point, once they have stopped improving.
        interval: batches between exchanges.
    """

    method: str | Method = "auto"
    count: int = 4
    split: bool = False
    exchange: Literal["points", "models"] | None = "points"
    interval: int = 20

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        count = checks.whole("count", self.count)
        limits.require(count, limits.ISLANDS, "islands", "Use fewer.")
        checks.whole("interval", self.interval)
        if self.exchange is not None:
            checks.one_of("exchange", self.exchange, ("points", "models"))
        if checks.flag("split", self.split) and self.exchange == "models":
            raise InputError("Islands on separate regions cannot use each other's models.")
        regions = split(space, count) if self.split else split(space, 1) * count
        charters = [self._charter(k, region, rng, context) for k, region in enumerate(regions)]
        host = Local(charters) if context.client is None else Remote(charters, context.client)
        return self._exchange(host, space, context)

    def _charter(self, k: int, region: Region, rng: Generator, context: Context) -> Charter:
        x0 = context.x0 if self.split or k == 0 else None
        return Charter(
            resolve(self.method),
            region,
            seed=int(rng.integers(2**62)),
            x0=None if x0 is None else region.locate(x0),
            budget=context.budget and max(1, context.budget // int(self.count)),
            width=math.ceil(context.width / self.count),
            noisy=context.noisy,
        )

    def _exchange(self, host: Local | Remote, space: Space, context: Context) -> Search:
        count, exchange = int(self.count), None if self.split else self.exchange
        best, points = np.full(count, math.inf), np.zeros((count, space.dimension), space.dtype)
        earlier, messages = best.copy(), [Message(None)] * count
        for turn in range(1, 2**62):
            replies = host.step(messages)
            for reply in replies:
                if reply.model is not None:
                    context.show(reply.model)
            batch = np.concatenate([reply.points for reply in replies])
            ends = np.cumsum([len(reply.points) for reply in replies])
            parts, record = np.split((yield batch), ends[:-1]), best.min()
            for k, values in enumerate(map(ranks, parts)):
                if len(values) and values.min() < best[k]:
                    best[k], points[k] = values.min(), replies[k].points[values.argmin()]
            # A region's model is over its own coordinates, and would mislead.
            shown = best.argmin() if best.min() < record and not self.split else -1
            samples = _SAMPLES * (exchange == "models" and (turn + 1) % self.interval == 0)
            messages = [
                Message(v, samples=samples, wants_model=k == shown) for k, v in enumerate(parts)
            ]
            if exchange and turn % self.interval == 0:
                for k in np.flatnonzero(np.roll(best, 1) < best).tolist():
                    arrivals = _arrivals(points[k - 1], replies[k - 1])
                    messages[k] = messages[k]._replace(
                        arrivals=arrivals, restart=best[k] == earlier[k]
                    )
                earlier = best.copy()
        raise AssertionError


def _arrivals(best: Array, reply: Reply) -> Array:
    return best[None].copy() if reply.samples is None else np.vstack((best, reply.samples))
