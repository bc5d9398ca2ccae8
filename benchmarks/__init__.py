"""fenbu beside its peers. ``make benchmark`` runs the suites and writes docs/benchmarks.md."""

import os

# One thread for everyone. This has to happen before NumPy loads.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"
