"""Bounds the memory that an engine may take, so that a shape of garbage cannot exhaust the machine's."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def memory_bounded(extra_bytes: int) -> Iterator[None]:
    """In here, the process's data may grow by this much. Only Linux enforces it."""
    if sys.platform != "linux":
        yield
        return
    import resource

    data_pages = int(Path("/proc/self/statm").read_bytes().split()[5])
    before = resource.getrlimit(resource.RLIMIT_DATA)
    limits = [limit for limit in before if limit != resource.RLIM_INFINITY]
    bound = min([data_pages * resource.getpagesize() + extra_bytes, *limits])
    resource.setrlimit(resource.RLIMIT_DATA, (bound, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
