"""What queries return: dicts by name and state, which print as a person would read them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fenbu import checks
from fenbu.tables.cells import label


class Distribution(dict[str, float]):
    """The probability of each state. ``1`` and ``True`` find the states "1" and "True"."""

    __slots__ = ()

    def __missing__(self, state: Any) -> float:
        return self[checks.one_of("state", label(state), self)]

    def __str__(self) -> str:
        return "  ".join(f"{state} {probability:.4g}" for state, probability in self.items())


class Normal(NamedTuple):
    """The distribution of a numeric variable."""

    mean: float
    sd: float

    def __str__(self) -> str:
        return f"{self.mean:.6g} ± {self.sd:.4g}"


class Accuracy(NamedTuple):
    """How an answer was found.

    ``error`` is the largest standard error of a sampled probability. For loopy belief propagation
    it is the last change of a message, which says nothing of the distance from the exact answer.
    """

    method: str = "exact"
    converged: bool = True
    error: float = 0.0
    detail: str = ""

    def __str__(self) -> str:
        verdict = "" if self.converged else " NOT CONVERGED: do not rely on these figures."
        return f"Approximate ({self.method}): {self.detail}.{verdict}" if self.detail else "Exact."


class Beliefs(dict[str, Any]):
    """A `Distribution` or a `Normal` for each variable asked about, and their ``accuracy``."""

    accuracy = Accuracy()

    def __missing__(self, name: Any) -> Any:
        return self[checks.one_of("target", label(name), self)]

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        lines = [f"{name:<{width}}  {belief}" for name, belief in self.items()]
        return "\n".join(lines + [str(self.accuracy)] * (self.accuracy.method != "exact"))


class Explanation(dict[str, str]):
    """A state for each unobserved variable, and their joint ``probability`` given the evidence."""

    def __init__(self, states: Iterable[tuple[str, str]], probability: float) -> None:
        super().__init__(states)
        self.probability = probability

    def __repr__(self) -> str:
        return f"{spelled(self)} (probability {self.probability:.4g})"


def spelled(states: Mapping[str, Any]) -> str:
    """``a=yes, b=no``."""
    return ", ".join(f"{name}={state}" for name, state in states.items())
