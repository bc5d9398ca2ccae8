"""Several searches that share their best point, and the evaluations by weight."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator as Steps
from typing import Any

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.optimize.method import Context, Search

#: Yields batches for ever.
Thread = Steps[Array, Floats, None]

# Where narrow batches waste little time, they start at this width, which wastes few evaluations,
# and grow to be this small a part of the run so far.
_NARROWEST, _BATCHES = 16, 500


class Elite:
    """The best point so far; of equal ones, the latest. Nobody changes ``point`` in place."""

    def __init__(self, point: Array, value: float) -> None:
        self.point, self.value = point, value
        self.recent = deque([point], maxlen=32)

    def offer(self, point: Array, value: float) -> None:
        """Take ``point`` if it is no worse."""
        if value <= self.value:
            self.point, self.value = point.copy(), value
            self.recent.append(self.point)


class Arm(ABC):
    """A search that can run as several threads at once, to fill a wide batch.

    Attributes:
        spent: the points that it has asked for.
        gained_at: ``spent`` when it last improved the elite.
        model: what it has learnt, if that is worth showing.
    """

    spent = gained_at = 0
    model: Any = None

    @abstractmethod
    def weight(self) -> float:
        """Its present claim on the evaluations. At 0 it rests."""

    @abstractmethod
    def thread(self) -> Thread:
        """Start one more thread."""

    def heat(self, least: int) -> float:
        """Fades from 1 while the arm brings nothing, more slowly the longer it has been gaining."""
        return math.exp((self.gained_at - self.spent) / max(least, self.gained_at))


class _Account:
    """An arm's threads with their next batches, and a clock that runs slower at a higher weight."""

    def __init__(self, arm: Arm) -> None:
        self.arm, self.clock, self.weight = arm, 0.0, 0.0
        self.threads: list[Thread] = []
        self.batches: list[Array] = []
        self.busy = 0

    def take(self) -> int:
        """Charge for the batch of the first thread that is free, and return its index."""
        if self.busy == len(self.threads):
            self.threads.append(self.arm.thread())
            self.batches.append(next(self.threads[-1]))
        self.clock += len(self.batches[self.busy]) / self.weight
        self.busy += 1
        return self.busy - 1


def batch_width(context: Context, spent: int) -> int:
    """Threads that run side by side learn later from each other, which matters less with time."""
    if not context.elastic:
        return context.width
    return min(context.width, max(_NARROWEST, spent // _BATCHES))


def share(arms: list[Arm], elite: Elite, context: Context) -> Search:
    """Fill each batch from the arms whose clocks are furthest behind."""
    accounts, spent = [_Account(arm) for arm in arms], 0
    while True:
        width = batch_width(context.current(), spent)
        now = min((account.clock for account in accounts if account.weight), default=0.0)
        for account in accounts:
            account.weight, account.busy = account.arm.weight(), 0
            # A rest earns no credit, and a debt from a time of low weight is forgiven.
            ahead = 4 * width / account.weight if account.weight else 0.0
            account.clock = min(max(account.clock - now, 0.0), max(ahead, 1.0))
        awake = [account for account in accounts if account.weight]
        taken, batches, size = [], [], 0
        while size < width:
            account = min(awake, key=lambda account: account.clock)
            taken.append((account, index := account.take()))
            batches.append(account.batches[index])
            size += len(batches[-1]) or width  # An empty batch is a long step: let it go on.
        values, first = (yield batches[0] if len(batches) == 1 else np.concatenate(batches)), 0
        spent += len(values)
        for (account, index), batch in zip(taken, batches, strict=True):
            own, first = values[first : first + len(batch)], first + len(batch)
            _credit(account.arm, elite, batch, own)
            account.batches[index] = account.threads[index].send(own)


def _credit(arm: Arm, elite: Elite, batch: Array, values: Floats) -> None:
    arm.spent += len(batch)
    if len(batch):
        value = values.item(best := values.argmin())
        if value < elite.value:
            arm.gained_at = arm.spent
        elite.offer(batch[best], value)
