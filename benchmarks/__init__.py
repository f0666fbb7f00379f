"""Measures plait, through its public library, beside its peers. Run `python -m benchmarks --help`."""

import os

# These pools are sized when their library loads, so this must come before any import of NumPy.
os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
)
# LanceDB would otherwise log two deprecation warnings a query, and be timed doing it.
os.environ["LANCEDB_LOG"] = "error"
