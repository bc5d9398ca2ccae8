import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

# Seeded and quick. The first example may have to compile, so none has a deadline.
settings.register_profile(
    "fenbu",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("fenbu")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public instances, which are not part of this repository."""
    if "FENBU_DATA" not in os.environ:
        pytest.skip("FENBU_DATA is not set")
    return Path(os.environ["FENBU_DATA"])
