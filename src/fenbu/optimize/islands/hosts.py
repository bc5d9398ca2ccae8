"""Where islands live: in this process, or on a Dask cluster's workers."""

import uuid
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any

from fenbu.optimize.islands.island import Charter, Island, Message, Reply

# A worker keeps this many islands. One that it has dropped is rebuilt when next needed.
_KEPT = 64


class Local:
    """Islands that take their steps in turn."""

    def __init__(self, charters: list[Charter]) -> None:
        self._islands = [Island(charter) for charter in charters]

    def step(self, messages: list[Message]) -> list[Reply]:
        """Each island's reply."""
        return [island.step(m) for island, m in zip(self._islands, messages, strict=True)]


class Remote:
    """Islands that stay on their workers, and step side by side.

    A generator cannot move. So when a worker is lost, another rebuilds its island from the
    messages so far, and gives the same replies.
    """

    def __init__(self, charters: list[Charter], client: Any) -> None:
        Local(charters)  # Refuses here a method that does not fit.
        self._charters, self._client = charters, client
        self._names = [uuid.uuid4().hex for _ in charters]
        self._logs: list[list[Message]] = [[] for _ in charters]
        workers = sorted(client.nthreads())
        self._homes = [workers[k % len(workers)] for k in range(len(charters))]

    def step(self, messages: list[Message]) -> list[Reply]:
        """Each island's reply."""
        futures = []
        for k, message in enumerate(messages):
            futures.append(
                self._submit(k, partial(_resume, self._names[k], len(self._logs[k]), message))
            )
            self._logs[k].append(message)
        answers = self._client.gather(futures)
        rebuilt = {
            k: self._submit(k, partial(_rebuild, self._names[k], self._charters[k], self._logs[k]))
            for k, answer in enumerate(answers)
            if answer is None
        }
        for k, answer in self._client.gather(rebuilt).items():
            answers[k] = answer
        self._homes = [home for home, _ in answers]
        return [reply for _, reply in answers]

    def _submit(self, k: int, task: Callable[[], Any]) -> Any:
        placement = {"workers": [self._homes[k]], "allow_other_workers": True}
        return self._client.submit(task, key=f"island-{uuid.uuid4().hex}", priority=1, **placement)


# What follows runs on the workers. Each island is kept with the number of steps it has taken.

_residents: OrderedDict[str, tuple[Island, int]] = OrderedDict()


def _resume(name: str, steps: int, message: Message) -> tuple[str, Reply] | None:
    island, taken = _residents.pop(name, (None, -1))
    return None if island is None or taken != steps else _advance(name, island, steps, message)


def _rebuild(name: str, charter: Charter, log: list[Message]) -> tuple[str, Reply]:
    island = Island(charter)
    for message in log[:-1]:
        island.step(message)
    return _advance(name, island, len(log) - 1, log[-1])


def _advance(name: str, island: Island, steps: int, message: Message) -> tuple[str, Reply]:
    from distributed import get_worker

    reply = island.step(message)
    _residents[name] = island, steps + 1
    while len(_residents) > _KEPT:
        _residents.popitem(last=False)
    return get_worker().address, reply
