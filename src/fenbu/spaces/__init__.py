"""Variables, and the flat space that methods search."""

from fenbu.spaces.space import Kind, Space, SpaceLike
from fenbu.spaces.variables import Binary, Categorical, Integer, Permutation, Real, Variable

__all__ = [
    "Binary",
    "Categorical",
    "Integer",
    "Kind",
    "Permutation",
    "Real",
    "Space",
    "SpaceLike",
    "Variable",
]
