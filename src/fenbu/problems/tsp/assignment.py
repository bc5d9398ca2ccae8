"""The assignment relaxation of an asymmetric instance: each city gets a successor, in any cycles.

It is usually close to the best tour, so it gives a bound, a start, and a measure of which roads
are promising that is much better than their length.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fenbu.arrays import Floats, Ints

# Entries that the search for potentials may look at. Potentials that are not final still serve.
_WORK = 10**8


class Assignment:
    """The cheapest ``successors`` under ``matrix``, and their total ``length``."""

    def __init__(self, matrix: Floats) -> None:
        self._matrix, self._cities = matrix, np.arange(len(matrix))
        costs = matrix.copy()
        np.fill_diagonal(costs, np.inf)
        self.successors = linear_sum_assignment(costs)[1]
        self._steps = matrix[self._cities, self.successors]
        self.length = float(self._steps.sum())

    def reduced(self) -> Floats:
        """The matrix less a potential for each row and column, which shortens all tours alike."""
        detours, arrival = self._matrix - self._steps[:, None], np.zeros(len(self._matrix))
        np.fill_diagonal(detours, np.inf)
        for _ in range(min(len(detours), 2 + _WORK // detours.size)):  # Bellman and Ford
            before, arrival = arrival, (detours + arrival[self.successors, None]).min(axis=0)
            if np.array_equal(before, arrival):
                break
        detours += arrival[self.successors, None] - arrival
        np.fill_diagonal(detours, 0)
        return detours

    def patched(self) -> Ints:
        """A tour, made by joining each cycle to the rest where that costs least (Karp 1979)."""
        matrix, cities, after = self._matrix, self._cities, self.successors.copy()
        labels = connected_components(coo_array((np.ones(len(after)), (cities, after))))[1]
        for label in np.argsort(np.bincount(labels), kind="stable")[:-1]:
            inside, outside = cities[labels == label, None], cities[labels != label]
            steps = matrix[cities, after]
            costs = matrix[inside, after[outside]] + matrix[outside, after[inside]]
            i, j = divmod((costs - steps[inside] - steps[outside]).argmin(), len(outside))
            a, b = inside[i, 0], outside[j]
            after[a], after[b], labels[inside] = after[b], after[a], labels[b]
        tour = [0]
        for _ in cities[1:]:
            tour.append(after[tour[-1]])
        return np.array(tour)
