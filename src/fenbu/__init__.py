"""Learn a probability distribution, then use it."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from fenbu.errors import (
    CheckpointError,
    FenbuError,
    ImpossibleEvidence,
    InputError,
    Interrupted,
    LimitError,
    ObjectiveError,
)
from fenbu.optimize.asktell import Optimizer, optimizer
from fenbu.optimize.comparison import Comparison, compare
from fenbu.optimize.driver import maximize, minimize
from fenbu.optimize.journal.checkpoint import Checkpoint
from fenbu.optimize.optima.find import Optima, Optimum, find_optima
from fenbu.optimize.result import Result
from fenbu.spaces import Binary, Categorical, Integer, Permutation, Real, Space

if TYPE_CHECKING:
    from fenbu import (
        bayesnet,
        bma,
        cluster,
        decision,
        estimate,
        methods,
        models,
        pacbayes,
        problems,
    )

__version__ = "0.1.0"

__all__ = [
    "Binary",
    "Categorical",
    "Checkpoint",
    "CheckpointError",
    "Comparison",
    "FenbuError",
    "ImpossibleEvidence",
    "InputError",
    "Integer",
    "Interrupted",
    "LimitError",
    "ObjectiveError",
    "Optima",
    "Optimizer",
    "Optimum",
    "Permutation",
    "Real",
    "Result",
    "Space",
    "bayesnet",
    "bma",
    "cluster",
    "compare",
    "decision",
    "estimate",
    "find_optima",
    "maximize",
    "methods",
    "minimize",
    "models",
    "optimizer",
    "pacbayes",
    "problems",
]


def __getattr__(name: str) -> ModuleType:
    # The subpackages import Numba, so they load on first use.
    if name in __all__:
        return importlib.import_module(f"fenbu.{name}")
    raise AttributeError(f"module 'fenbu' has no attribute {name!r}")
