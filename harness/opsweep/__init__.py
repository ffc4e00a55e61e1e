"""opsweep's public names. Workers import this under old interpreters, so it must stay light."""

from typing import Any

from opsweep.backend import Answer, Backend, Convention, Fallback, Unavailable, Unsupported
from opsweep_cases.case import Case
from opsweep_cases.parse import parse_case

__all__ = ["Answer", "Backend", "Case", "Convention", "Fallback", "Unavailable", "Unsupported", "parse_case"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """The device base classes, each of which imports its device's library."""
    if name == "OpenCLBackend":
        from opsweep.backends.opencl.base import OpenCLBackend

        return OpenCLBackend
    if name == "CudaBackend":
        from opsweep.backends.cuda.base import CudaBackend

        return CudaBackend
    raise AttributeError(f"module 'opsweep' has no attribute {name!r}")
