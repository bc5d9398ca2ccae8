"""Training a small neural network on a table, under any loss.

The local search is L-BFGS on a smooth stand-in: log loss for classes, squared error for numbers.
CMA-ES then minimises the real loss from there, with a whole population scored in one pass.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks, limits
from fenbu.arrays import Array, Floats
from fenbu.errors import InputError
from fenbu.models.display import counted
from fenbu.optimize.cmaes.methods import CMAES, SepCMAES
from fenbu.optimize.evaluation.job import as_values
from fenbu.optimize.method import Context, Search
from fenbu.optimize.result import Result
from fenbu.problems import verify
from fenbu.problems.problem import Problem, numbers
from fenbu.spaces import Real, Space

#: Takes the n targets, and k networks' predictions; returns k losses. Numbers are predicted as a
#: (k, n) array. Classes are coded from 0, and predicted as (k, n, classes) probabilities.
Loss = Callable[[Array, Floats], ArrayLike]


def _balanced_error(y: Array, p: Floats) -> Floats:
    counts = np.bincount(y)
    return (p.argmax(axis=2) != y) @ (1 / counts[y]) / len(counts)


_CLASS_LOSSES: dict[str, Loss] = {
    "error": lambda y, p: (p.argmax(axis=2) != y).mean(axis=1),
    "balanced-error": _balanced_error,
    "log-loss": lambda y, p: -np.log(p[:, np.arange(len(y)), y] + 1e-300).mean(axis=1),
}
_NUMBER_LOSSES: dict[str, Loss] = {
    "squared": lambda y, p: ((p - y) ** 2).mean(axis=1),
    "absolute": lambda y, p: np.abs(p - y).mean(axis=1),
    "maximum": lambda y, p: np.abs(p - y).max(axis=1),
}
_LOSSES = _CLASS_LOSSES | _NUMBER_LOSSES

# Weights act on standardised columns, and stay within this bound.
_LARGEST = 100.0

# The stand-in's penalty on squared weights, for the whole table. It keeps units from saturating.
_DECAY = 0.01

# Iterations of L-BFGS, generations of CMA-ES, and its first deviation.
_ITERATIONS, _GENERATIONS, _SIGMA = 200, 300, 0.03

# Above this many weights, CMA-ES learns only their variances.
_FULL_COVARIANCE = 150

# Rows times weights in one step, so that a time limit is heard and memory stays small.
_WORK = 3 * 10**7


class NeuralNetwork(Problem):
    """The weights of a network of tanh units that give the lowest ``loss`` on a table.

    Args:
        table: anything that `fenbu.tables.read_table` takes. Columns of words are one-hot coded.
        target: the name of the column to predict, or its values.
        hidden: the number of units in each hidden layer.
        loss: error (the default for classes), balanced-error, log-loss, squared (the default for
            numbers), absolute, maximum, or a `Loss` of your own.

    Attributes:
        inputs: the name of each input.
        classes: the label of each output, or None if the target is a number.
    """

    kind = "network"

    def __init__(
        self,
        table: Any,
        target: Any,
        hidden: int | Sequence[int] = 8,
        loss: str | Loss | None = None,
        *,
        name: str = "",
    ) -> None:
        from fenbu.problems.features import Features

        if not (loss is None or callable(loss)):
            checks.one_of("loss", loss, _LOSSES)
        classify = loss in _CLASS_LOSSES if isinstance(loss, str) else None
        self._features = data = Features(table, target, classify)
        self.name, self.inputs, self.classes, self.notes = (
            name,
            data.inputs,
            data.classes,
            data.notes,
        )
        loss = loss or ("error" if self.classes else "squared")
        self._loss = _LOSSES[loss] if isinstance(loss, str) else loss
        self.measure = f"training loss ({loss})" if isinstance(loss, str) else "training loss"
        units = [checks.whole("hidden", count) for count in np.ravel(hidden).tolist()]
        self._widths = [len(self.inputs), *units, len(self.classes or [0])]
        self.size = sum((a + 1) * b for a, b in pairwise(self._widths))
        limits.require(self.size, limits.VARIABLES, "weights", "Use fewer hidden units.")
        signals = len(data.y) * max(self._widths)
        limits.require(
            signals, limits.POPULATION_ENTRIES, "rows times units", "Use fewer of either."
        )
        self._center, self._scale = data.x.mean(axis=0), data.x.std(axis=0)
        self._scale[self._scale == 0] = 1
        self._x = (data.x - self._center) / self._scale
        self._offset = 0.0 if self.classes else float(data.y.mean())
        self._unit = 1.0 if self.classes else float(data.y.std()) or 1.0

    def __repr__(self) -> str:
        shape, rows = "-".join(map(str, self._widths)), counted(len(self._x), "row")
        return (
            f"{self.name}: " * bool(self.name)
            + f"{shape} network of {self.size:,} weights on {rows}"
        )

    @property
    def space(self) -> Real:
        return Real(-_LARGEST, _LARGEST, size=self.size)

    @property
    def bound(self) -> float | None:
        """Zero for a named loss."""
        return 0.0 if self._loss in _LOSSES.values() else None

    def predict(self, solution: Sequence[dict[str, Any]], table: Any) -> Array:
        """The label or number that the network ``solution`` gives each row of ``table``."""
        outputs = verify.network_outputs(solution, self._features.encode(table))
        return np.array(self.classes)[outputs.argmax(axis=1)] if self.classes else outputs[:, 0]

    def _points(self, x: ArrayLike) -> Array:
        points = numbers("weights", x, 2, -math.inf, promote=True)
        if points.shape[1] != self.size:
            raise InputError(f"The network has {self.size} weights, not {points.shape[1]}.")
        return points

    def _layers(self, points: Floats) -> list[Floats]:
        """For each layer, (k, inputs + 1, units): the weights, with the biases as the last row."""
        shapes = [(len(points), a + 1, b) for a, b in pairwise(self._widths)]
        parts = np.split(points, np.cumsum([a * b for _, a, b in shapes])[:-1], axis=1)
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def _signals(self, points: Floats) -> list[Floats]:
        """What each layer takes in, then the outputs, as (k, units, rows)."""
        signals = [self._x.T[None]]
        for depth, layer in enumerate(self._layers(points)):
            if depth:
                np.tanh(signals[-1], out=signals[-1])
            signals.append(layer[:, :-1].transpose(0, 2, 1) @ signals[-1])
            signals[-1] += layer[:, -1, :, None]
        return signals

    def _outputs(self, points: Floats) -> Floats:
        return self._offset + self._unit * self._signals(points)[-1]

    def _score(self, outputs: Floats) -> Floats:
        predictions = _softmax(outputs).transpose(0, 2, 1) if self.classes else outputs[:, 0]
        losses = self._loss(self._features.y.copy(), predictions)
        try:
            return as_values(losses, len(outputs))
        except InputError as error:
            raise InputError(f"The loss returned {error}") from None

    def _values(self, points: Array) -> Floats:
        blocks = min(len(points), 1 + len(points) * len(self._x) * self.size // _WORK)
        return np.concatenate(
            [self._score(self._outputs(x)) for x in np.array_split(points, blocks)]
        )

    def decode(self, x: ArrayLike) -> list[dict[str, Any]]:
        layers = [layer[0] for layer in self._layers(self._points(x))]
        layers[0][:-1] /= self._scale[:, None]
        layers[0][-1] -= self._center @ layers[0][:-1]
        layers[-1] *= self._unit
        layers[-1][-1] += self._offset
        return [{"weights": layer[:-1].tolist(), "biases": layer[-1].tolist()} for layer in layers]

    def verify(self, solution: Sequence[dict[str, Any]]) -> float:
        """The loss of a network: each layer's ``weights[input][unit]`` and ``biases``.

        They act on the table's own units. All layers but the last apply tanh.
        """
        return self._score(verify.network_outputs(solution, self._features.x).T[None]).item()

    def _agrees(self, result: Result, answer: Any, objective: float) -> bool:
        # The outputs are compared, since rounding can make a loss with steps jump.
        checked = verify.network_outputs(answer, self._features.x).T
        return np.allclose(checked, self._outputs(result.x[None])[0], atol=1e-3 * self._unit)

    def _stand_in(self, point: Floats) -> tuple[float, Floats]:
        """The smooth loss, summed over the rows, and its gradient by back-propagation."""
        *signals, outputs = (signal[0] for signal in self._signals(point[None]))
        y, rows = self._features.y, np.arange(outputs.shape[1])
        if self.classes:
            errors = _softmax(outputs[None])[0]
            loss = -np.log(errors[y, rows] + 1e-300).sum()
            errors[y, rows] -= 1
        else:
            errors = outputs - (y - self._offset) / self._unit
            loss = (errors**2).sum() / 2
        slopes = []
        for depth, layer in reversed(list(enumerate(self._layers(point[None])))):
            slopes.append(np.append(signals[depth] @ errors.T, errors.sum(axis=1)))
            if depth:
                errors = layer[0, :-1] @ errors * (1 - signals[depth] ** 2)
        return loss + _DECAY * point @ point / 2, np.concatenate(slopes[::-1]) + _DECAY * point

    def improve(self, point: Array, rng: Generator) -> Iterator[Array]:
        """L-BFGS on the smooth stand-in, which need not lower the real loss."""
        from scipy.optimize import minimize

        weights = self._points(point)[0]
        steps = min(_ITERATIONS, max(3, 5 * _WORK // (len(self._x) * self.size)))
        for _ in range(_ITERATIONS // steps):
            found = minimize(
                self._stand_in, weights, method="L-BFGS-B", jac=True, options={"maxiter": steps}
            )
            weights = found.x.clip(-_LARGEST, _LARGEST)
            yield weights

    def starts(self, count: int, rng: Generator) -> Floats:
        """Random weights, of a size that does not saturate the units."""
        deviations = [np.full((a + 1) * b, (a + 1) ** -0.5) for a, b in pairwise(self._widths)]
        return rng.normal(0, np.concatenate(deviations), (count, self.size))

    def _evolve(self, space: Space, rng: Generator, context: Context, size: int) -> Search:
        trained = []
        for start in self.starts(size // 4, rng):
            for weights in self.improve(start, rng):
                value = (yield weights[None])[0]
            trained.append((value, weights))
        best = min(trained, key=lambda pair: pair[0])[1]
        method = (CMAES if self.size <= _FULL_COVARIANCE else SepCMAES)(_SIGMA, 2 * size)
        search = method.search(space, rng, replace(context, x0=best))
        values: Any = None
        try:
            for _ in range(_GENERATIONS):
                values = yield search.send(values)
        except StopIteration as end:
            return str(end.value)
        return "its generations are used"


def _softmax(outputs: Floats) -> Floats:
    powers = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
