"""The widest vector instructions of this CPU. Engines pick their kernels by them, and so their faults."""

import os
from pathlib import Path

# Each with the flag that Linux lists for it. Within one architecture, the narrowest comes first.
_FLAGS = {
    "sse": "sse2",
    "avx": "avx",
    "avx2": "avx2",
    "avx512": "avx512bw",
    "avx512-bf16": "avx512_bf16",
    "neon": "asimd",
    "sve": "sve",
}
VECTOR_LEVELS = tuple(_FLAGS)

# oneDNN's names, from the "CPU Dispatcher Control" page of its manual. Every other one caps none of ours.
_ONEDNN_CAPS = {
    "SSE41": "sse",
    "AVX": "avx",
    **dict.fromkeys(("AVX2", "AVX2_VNNI", "AVX2_VNNI_2"), "avx2"),
    **dict.fromkeys(("AVX512_CORE", "AVX512_CORE_VNNI"), "avx512"),
}


def vector_level(cap: str = "") -> str:
    """Empty where the system does not say."""
    try:
        with Path("/proc/cpuinfo").open(errors="replace") as lines:
            flags = next((line.split() for line in lines if line.startswith(("flags", "Features"))), [])
    except OSError:
        return ""
    levels = [level for level, flag in _FLAGS.items() if flag in flags]
    return cap if cap in levels else "".join(levels[-1:])


def onednn_vector_level() -> str:
    """For an engine whose kernels come from oneDNN, which the environment can hold below the CPU's level."""
    name = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")
    return vector_level(_ONEDNN_CAPS.get(name.upper(), ""))
