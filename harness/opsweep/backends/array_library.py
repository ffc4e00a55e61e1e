"""Every operator through NumPy's own broadcasting and slicing, or those of a library just like it."""

import platform
from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np

from opsweep.backend import Backend, Convention
from opsweep.backends.array_functions import functions
from opsweep.backends.array_indexing import indexing
from opsweep.backends.array_movement import movement
from opsweep.backends.array_quantizing import quantizing
from opsweep.backends.array_reductions import reductions, single
from opsweep.backends.array_windows import windows
from opsweep.backends.geometry import python_index
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array, numpy_dtype
from opsweep_cases.operators import OPERATORS, run_steps

_UFUNCS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "mod": "remainder",
    "fmod": "fmod",
    "floor_div": "floor_divide",
    "greater_or_equal": "greater_equal",
    "less_or_equal": "less_equal",
    **{name: f"logical_{name}" for name in ("and", "or", "xor")},
    **{name: name for name in ("equal", "greater", "less", "bitwise_and", "bitwise_or", "bitwise_xor")},
}


@cache
def _limits(dtype: Any) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


class Operators:
    """`xp` is the numpy or cupy module."""

    def __init__(self, xp: Any) -> None:
        self.xp = xp
        self._ufuncs = {op: getattr(xp, name) for op, name in _UFUNCS.items()}
        # Each takes the inputs, and then the params by name.
        self._others: dict[str, Callable[..., Any]] = {
            "div": self.div,
            "pow": lambda a, b: xp.power(a, b.astype(a.dtype, copy=False)),
            "min": lambda *inputs: reduce(xp.minimum, inputs),
            "max": lambda *inputs: reduce(xp.maximum, inputs),
            "sum": lambda *inputs: reduce(xp.add, inputs),
            "mean": lambda *inputs: reduce(xp.add, inputs) / inputs[0].dtype.type(len(inputs)),
            "bit_shift": lambda a, b, direction: a << b if direction == "LEFT" else a >> b,
            "squared_diff": lambda a, b: xp.square(xp.subtract(a, b)),
            "where": xp.where,
            "prelu": self.prelu,
            "strided_slice": lambda x, **params: x[python_index(params)],
            "pixelwise_mul": self.pixelwise_mul,
            "arithmetic_add": self.arithmetic_add,
            "quantized_prelu": self.quantized_prelu,
            "laplacian_reconstruct": self.laplacian_reconstruct,
            **movement(xp),
            **functions(xp),
            **reductions(xp),
            **windows(xp),
            "cast": lambda x, to: x.astype(numpy_dtype(to)),
            "matmul": lambda a, b: xp.matmul(single(a), single(b)).astype(a.dtype),
            "gemm": self.gemm,
            "clip": self.clip,
            **indexing(xp),
            **quantizing(xp),
        }

    def compute(self, case: Case, inputs: Sequence[Any]) -> Any:
        ufunc, alias = self._ufuncs.get(case.op), case.variant.alias
        if ufunc:
            return ufunc(*inputs) if alias is None else ufunc(*inputs, out=inputs[alias])
        if OPERATORS[case.op].is_composite:
            return run_steps(case, inputs, self.compute)
        result = self._others[case.op](*inputs, **case.params)
        if alias is None:
            return result
        inputs[alias][...] = result
        return inputs[alias]

    def _narrow(self, values: Any, dtype: Any, overflow: str) -> Any:
        if overflow == "saturate":
            lowest, highest = _limits(dtype)
            values = self.xp.minimum(self.xp.maximum(values, lowest), highest)
        return values.astype(dtype)

    def div(self, a: Any, b: Any) -> Any:
        if a.dtype.kind not in "iu":
            return self.xp.divide(a, b)
        # Floor division, moved up by one where the signs differ and something is left over.
        quotient = self.xp.floor_divide(a, b)
        return quotient + ((quotient * b != a) & ((a < 0) != (b < 0)))

    def prelu(self, x: Any, slope: Any) -> Any:
        return self.xp.where(x > 0, x, x * slope)

    def gemm(self, a: Any, b: Any, *c: Any, alpha: float, beta: float, **transposed: int) -> Any:
        product = single(a.T if transposed["transA"] else a) @ single(b.T if transposed["transB"] else b)
        return sum((beta * single(each) for each in c), alpha * product).astype(a.dtype)

    def clip(self, *tensors: Any, inputs: Sequence[str]) -> Any:
        x, *bounds = tensors
        for name, bound in zip(inputs[1:], bounds, strict=True):
            x = self.xp.maximum(x, bound) if name == "min" else self.xp.minimum(x, bound)
        return x

    def pixelwise_mul(self, a: Any, b: Any, *, scale: float, overflow: str, rounding: str) -> Any:
        xp = self.xp
        if a.dtype.kind == "f":
            return (a.astype(xp.float32) * b.astype(xp.float32) * xp.float32(scale)).astype(b.dtype)
        scaled = a.astype(xp.float64) * b.astype(xp.float64) * scale
        if rounding == "nearest_up":
            whole = xp.floor(scaled + 0.5)
        else:
            whole = xp.trunc(scaled) if rounding == "to_zero" else xp.rint(scaled)
        return self._narrow(whole.astype(xp.int64), b.dtype, overflow)

    def arithmetic_add(self, a: Any, b: Any, *, overflow: str, out_dtype: str) -> Any:
        if a.dtype.kind == "f":
            return a + b
        return self._narrow(self.xp.add(a, b, dtype=self.xp.int32), out_dtype, overflow)

    def quantized_prelu(self, x: Any, slope: Any, **params: float) -> Any:
        xp, single = self.xp, self.xp.float32
        real_x = (x.astype(single) - single(params["x_offset"])) * single(params["x_scale"])
        real_slope = (slope.astype(single) - single(params["slope_offset"])) * single(params["slope_scale"])
        steps = (self.prelu(real_x, real_slope) / single(params["out_scale"])).astype(xp.float64)
        return self._narrow(
            xp.trunc(steps + xp.copysign(0.5, steps)) + params["out_offset"], "uint8", "saturate"
        )

    def laplacian_reconstruct(self, image: Any, *levels: Any) -> Any:
        for number, level in enumerate(levels):
            if number:
                image = image.repeat(2, axis=0).repeat(2, axis=1)
            image = self.arithmetic_add(image, level, overflow="saturate", out_dtype="int16")
        return self._narrow(image, "uint8", "saturate")


class NumPy(Backend):
    supported_operators = "all"
    features = ("aliasing", "layouts")
    conventions = (
        Convention(
            "pow-of-one-half-may-be-sqrt",
            "NumPy takes a scalar exponent of 0.5 for sqrt by design (test_power_fast_paths in its "
            "test_umath.py); numpy/numpy issue 21213 records that this gives NaN for -inf",
            ops=("pow",),
            dtypes=("float32", "float64"),
        ),
    )

    def __init__(self) -> None:
        self._operators = Operators(np)
        # Once, because a context for each case costs more than most cases do.
        np.seterr(all="ignore")

    def describe(self) -> Mapping[str, str]:
        return {"device": f"{platform.machine()} CPU", "version": np.__version__}

    def run(self, case: Case, inputs: Sequence[Array]) -> Array:
        return np.asarray(self._operators.compute(case, inputs))
