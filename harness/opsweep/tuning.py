"""Settings of the interpreter and the allocator that suit a sweep, in the parent and in workers."""

import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    # Both ends make millions of small lists and no cycles, which Python would keep searching.
    gc.set_threshold(500_000, 10, 10)
    # In each process that we start, NumPy's idle BLAS threads would spin for a tenth of a second a core.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc would hand each batch's memory back, and the next would take a page fault for every 4 KB.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
