"""The `cupy` backend: CuPy's own ufuncs and slicing, on views into one arena."""

from collections.abc import Sequence
from typing import Any

import cupy

from opsweep.backend import Convention, Unsupported
from opsweep.backends.array_library import Operators
from opsweep.backends.cuda.base import CudaBackend, need_compiler
from opsweep.backends.device.base import Tensor
from opsweep_cases.case import Case
from opsweep_cases.dtypes import DTYPES, numpy_dtype
from opsweep_cases.operators import dtype_of, nodes_of

# As its own messages list them.
_ATOMIC = ("int32", "uint32", "int64", "uint64", "float32", "float64")
_DTYPES_OF_AT = {"add": (*_ATOMIC, "float16"), "mul": (), "max": _ATOMIC, "min": _ATOMIC}


def _check(case: Case) -> None:
    if case.op in ("where", "prelu") and dtype_of(case) == "bfloat16":
        raise Unsupported(
            "cupy.where has no bfloat16 loop (cupy/_sorting/search.py), and promotes to float32"
        )
    if dtype_of(case) not in _DTYPES_OF_AT.get(case.params.get("reduction", "none"), DTYPES):
        raise Unsupported("CuPy's ufunc.at has no such reduction for this dtype")


class CuPy(CudaBackend):
    supported_operators = "all"
    features = ("aliasing", "layouts")
    conventions = (
        Convention(
            "subnormals-flush",
            "CuPy compiles every ufunc with -ftz=true (cupy/cuda/compiler.py)",
            dtypes=("float32", "bfloat16"),
        ),
    )

    def __init__(self, target: str = "0") -> None:
        super().__init__(target)
        need_compiler()
        self._operators = Operators(cupy)

    def launch(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> Any:
        for node in nodes_of(case):
            _check(node)
        result = self._operators.compute(case, [self._view(tensor) for tensor in inputs])
        if (result.shape, result.dtype) != (output.shape, numpy_dtype(output.dtype)):
            # Copying would broadcast or cast, and hide the difference from the judge.
            return result.get()
        if case.variant.alias is None:
            self._view(output)[...] = result
        return None

    def _view(self, tensor: Tensor) -> Any:
        dtype = numpy_dtype(tensor.dtype)
        strides = [stride * dtype.itemsize for stride in tensor.strides]
        return cupy.ndarray(tensor.shape, dtype, self._arena.data + tensor.offset, strides)
