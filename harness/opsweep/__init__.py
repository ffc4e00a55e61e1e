"""opsweep's public names. Each is imported on first use, so that a command can tune its process first."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opsweep.backend import Answer, Backend, Convention, Fallback, Unavailable, Unsupported
    from opsweep.backends.engines.onnx_backend import OnnxBackend
    from opsweep.checking import check
    from opsweep_cases.case import Case
    from opsweep_cases.parse import parse_case

__all__ = [
    "Answer",
    "Backend",
    "Case",
    "Convention",
    "Fallback",
    "OnnxBackend",
    "Unavailable",
    "Unsupported",
    "check",
    "parse_case",
]
__version__ = "0.1.0"

_HOMES = {
    **dict.fromkeys(__all__, "opsweep.backend"),
    "Case": "opsweep_cases.case",
    "parse_case": "opsweep_cases.parse",
    "OnnxBackend": "opsweep.backends.engines.onnx_backend",
    "check": "opsweep.checking",
    # Not in __all__, since each imports its device's library.
    "OpenCLBackend": "opsweep.backends.opencl.base",
    "CudaBackend": "opsweep.backends.cuda.base",
    "TorchBackend": "opsweep.backends.device.torch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'opsweep' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
