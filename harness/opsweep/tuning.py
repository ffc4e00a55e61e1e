"""Settings that suit a sweep, in the parent and in workers. docs/measurements.md has what each one gains."""

import gc
import os


def tune_process() -> None:
    # Both ends make millions of small lists and no cycles, which Python would keep searching.
    gc.set_threshold(500_000, 10, 10)
    # In each process that we start, NumPy's idle BLAS threads would spin for a tenth of a second a core.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
