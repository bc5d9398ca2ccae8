"""Models that come with a guarantee on their error, and the theorems behind it."""

import importlib
from typing import TYPE_CHECKING, Any

from fenbu.pacbayes.bounds import THEOREMS, bound, holdout_bound, kl_inverse, monte_carlo_bound
from fenbu.pacbayes.certificate import Certificate

if TYPE_CHECKING:
    from fenbu.models.divergence import kl_divergence
    from fenbu.pacbayes.forest import CertifiedForest
    from fenbu.pacbayes.process import CertifiedGP
    from fenbu.pacbayes.search import CertifiedSearch
    from fenbu.pacbayes.svc import CertifiedSVC

__all__ = [
    "THEOREMS",
    "Certificate",
    "CertifiedForest",
    "CertifiedGP",
    "CertifiedSVC",
    "CertifiedSearch",
    "bound",
    "holdout_bound",
    "kl_divergence",
    "kl_inverse",
    "monte_carlo_bound",
]

# These import scikit-learn or Numba, so they load on first use.
_HOMES = {
    "CertifiedForest": "pacbayes.forest",
    "CertifiedGP": "pacbayes.process",
    "CertifiedSVC": "pacbayes.svc",
    "CertifiedSearch": "pacbayes.search",
    "kl_divergence": "models.divergence",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"fenbu.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fenbu.pacbayes' has no attribute {name!r}")
