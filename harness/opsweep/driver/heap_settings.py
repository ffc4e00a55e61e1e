"""The variables with which glibc's heap shows a fault that luck would hide."""

import os

import numpy as np

from opsweep.driver.specs import Spec
from opsweep_cases.dtypes import Array

HEAP_CHECKER = "libc_malloc_debug.so.0"
_FILL_BYTE = 0x5A
# glibc fills new blocks with the complement of `perturb`, but not the small ones in a thread's cache.
FILLING = f"glibc.malloc.tcache_count=0:glibc.malloc.perturb={_FILL_BYTE ^ 0xFF}"


def variables_for(spec: Spec) -> dict[str, str]:
    variables: dict[str, str] = {}
    if spec.check_heap:
        # glibc then aborts when it frees a block that was overrun.
        preloaded = f"{os.environ.get('LD_PRELOAD', '')} {HEAP_CHECKER}".strip()
        variables |= {"MALLOC_CHECK_": "3", "LD_PRELOAD": preloaded}
    if spec.fill_memory:
        variables["GLIBC_TUNABLES"] = f"{os.environ.get('GLIBC_TUNABLES', '')}:{FILLING}".lstrip(":")
    return variables


def is_filling(values: Array) -> bool:
    return bool((np.ascontiguousarray(values).view(np.uint8) == _FILL_BYTE).all())
