"""Every set of parents that a search has met, scored once and linked to its neighbours."""

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.bayesnet.greedy import LEAST_GAIN
from fenbu.bayesnet.search.task import Task
from fenbu.kernels import kernel


class Families:
    """Numbered families, in arrays for kernels.

    A link is (the node that joins or leaves, the family that results or -1, the family it is of).
    A family's row of ``spans`` says where the links of its parents start, where its gainful links
    start, best first, and where they end. Its row of ``marks`` is a bit set of all their nodes.

    A kernel that needs a family not yet scored returns ``~link``, and runs again after `follow`.
    """

    def __init__(self, task: Task) -> None:
        self._task = task
        self._numbers: dict[tuple[int, frozenset[int]], int] = {}
        self.members: list[tuple[int, frozenset[int]]] = []
        self.scores = np.zeros(1024)
        self.spans = np.zeros((1024, 3), np.int64)
        self.marks = np.zeros((1024, (task.size + 63) >> 6), np.int64)
        self.links = np.zeros((1024 + 2 * task.size, 3), np.int32)
        self._used = 0

    def __len__(self) -> int:
        return len(self.members)

    @property
    def arrays(self) -> tuple[Floats, Ints, Ints, Array]:
        """All that kernels need. The arrays are replaced as they fill."""
        return self.scores, self.spans, self.marks, self.links

    def number(self, child: int, parents: frozenset[int]) -> int:
        """The number of a family, which is scored if it is new."""
        family = self._numbers.setdefault((child, parents), len(self.members))
        if family == len(self.members):
            self.members.append((child, parents))
            if family == len(self.scores):
                self.scores, self.spans, self.marks = map(
                    _doubled, (self.scores, self.spans, self.marks)
                )
            if self._used + 2 * self._task.size > len(self.links):
                self.links = _doubled(self.links)
            listed = np.array(sorted(parents), np.int64)
            scores = self._task.toggled(child, listed)
            self.scores[family] = now = scores[child]
            gainful = (scores > now + LEAST_GAIN).nonzero()[0]
            gainful = gainful[(-scores[gainful]).argsort(kind="stable")]
            arrays = self.spans, self.marks, self.links
            self._used = _link(family, listed, gainful, self._used, *arrays)
        return family

    def follow(self, link: int) -> None:
        """Find the family at the far end of ``link``."""
        node, _, family = self.links[link].tolist()
        child, parents = self.members[family]
        target = self.number(child, parents ^ {node})
        self.links[link, 1] = target


def _doubled(array: Array) -> Array:
    return np.concatenate((array, np.zeros_like(array)))


@kernel
def _link(
    family: int, parents: Ints, gainful: Ints, used: int, spans: Ints, marks: Ints, links: Array
) -> int:
    spans[family, 0], spans[family, 1] = used, used + len(parents)
    for nodes in (parents, gainful):
        for node in nodes:
            links[used, 0], links[used, 1], links[used, 2] = node, -1, family
            marks[family, node >> 6] |= 1 << (node & 63)
            used += 1
    spans[family, 2] = used
    return used


@kernel
def settle(family: int, places: Floats, limit: float, spans: Ints, links: Array) -> int:
    """Drop the parents not placed before ``limit``, then take the best step until none gains."""
    while True:
        step = -1
        for link in range(spans[family, 0], spans[family, 2]):
            if (places[links[link, 0]] < limit) == (link >= spans[family, 1]):
                step = link
                break
        if step < 0:
            return family
        if links[step, 1] < 0:
            return ~step
        family = links[step, 1]
