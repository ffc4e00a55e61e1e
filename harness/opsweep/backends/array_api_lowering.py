"""The array API's table. An entry calls only what the standard defines, on the library `xp`."""

from collections.abc import Callable
from math import prod

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.array_api_functions import FUNCTIONS
from opsweep.backends.array_api_movement import MOVEMENT
from opsweep.backends.engines.expressions import Table, expression
from opsweep.backends.geometry import python_index, spell_slice
from opsweep_cases.axes import without_axis
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import dtype_of, input_names, output_shape
from opsweep_cases.operators.movement import permutation


def reduced_axes(case: Case) -> tuple[int, ...] | None:
    return case.params["axes"] or (() if case.params["noop_with_empty_axes"] else None)


def _slice(case: Case) -> str:
    """The standard wants each axis named, or an ellipsis for the rest."""
    index, text = python_index(case.params), spell_slice(case.params)
    if ... in index or len(index) - index.count(None) == len(case.shapes[0]):
        return "{0}" + text
    return "{0}" + text[:-1] + ", ...]" if index else "{0}[...]"


def _keepdims(case: Case) -> str:
    return f"keepdims={bool(case.params['keepdims'])}"


def _reduction(function: str, *, floats_only: bool = False, widens: bool = False) -> Callable[[Case], str]:
    def entry(case: Case) -> str:
        if dtype_of(case) == "bool" or (floats_only and dtype_of(case) not in FLOATS):
            raise UnsupportedTypes(f"the array API standard has no {function} of {dtype_of(case)}")
        dtype = ", dtype={0}.dtype" * (widens and dtype_of(case) not in FLOATS)
        return f"xp.{function}({{0}}, axis={reduced_axes(case)}{dtype}, {_keepdims(case)})"

    return entry


def _extreme(function: str) -> Callable[[Case], str]:
    def entry(case: Case) -> str:
        [shape], axes = case.shapes, reduced_axes(case)
        if 0 in (shape if axes is None else [shape[axis] for axis in axes]):
            # NumPy raises, so it is refused even with `unspecified=run`.
            raise Unsupported("the array API standard does not specify the extreme of no element")
        return _reduction(function)(case)

    return entry


def _place(case: Case) -> str:
    if case.params["select_last_index"]:
        raise Unsupported("the array API standard gives the first of equal extremes")
    # The standard leaves the type of indices to the library.
    return f"xp.astype(xp.{case.op}({{0}}, axis={{axis}}, {_keepdims(case)}), xp.int64)"


def _cumsum(case: Case) -> str:
    if case.params["exclusive"] or case.params["reverse"]:
        raise Unsupported("cumulative_sum runs forward, and takes in each element itself")
    return "xp.cumulative_sum({0}, axis={axis}, dtype={0}.dtype)"


def _split(case: Case) -> str:
    sizes, number = case.params["split"], case.params["output"]
    before = ":, " * (case.params["axis"] % len(case.shapes[0]))
    return f"{{0}}[{before}{sum(sizes[:number])}:{sum(sizes[: number + 1])}, ...]"


def _clip(case: Case) -> str:
    given = {name: f"{{{at}}}" for at, name in enumerate(input_names(case))}
    return f"xp.clip({{0}}, {given.get('min')}, {given.get('max')})"


def _gather(case: Case) -> str:
    """`take` has indices of rank 1 only."""
    if len(case.shapes[1]) == 1:
        return "xp.take({0}, {1}, axis={axis})"
    flat = f"xp.reshape({{1}}, ({prod(case.shapes[1])},))"
    return f"xp.reshape(xp.take({{0}}, {flat}, axis={{axis}}), {output_shape(case)})"


def _gather_elements(case: Case) -> str:
    if len({without_axis(shape, case.params["axis"] % len(shape)) for shape in case.shapes}) > 1:
        raise Unsupported("the indices of take_along_axis span the other axes")
    return "xp.take_along_axis({0}, {1}, axis={axis})"


def _gather_nd(case: Case) -> str:
    if case.params["batch_dims"] or case.shapes[1][-1] < len(case.shapes[0]):
        raise Unsupported("the array API standard indexes every axis by integer arrays, or none")
    return "{0}[" + ", ".join(f"{{1}}[..., {axis}]" for axis in range(len(case.shapes[0]))) + "]"


TABLE: Table = {
    **{op: f"xp.{op}({{0}}, {{1}})" for op in ("add", "pow", "equal", "greater", "less")},
    **{op: f"xp.{op}({{0}}, {{1}})" for op in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "sub": "xp.subtract({0}, {1})",
    "mul": "xp.multiply({0}, {1})",
    "min": "xp.minimum({0}, {1})",
    "max": "xp.maximum({0}, {1})",
    "div": lambda case: "xp.divide({0}, {1})" if dtype_of(case) in FLOATS else "xp.floor_divide({0}, {1})",
    "mod": "xp.remainder({0}, {1})",
    "floor_div": "xp.floor_divide({0}, {1})",
    "greater_or_equal": "xp.greater_equal({0}, {1})",
    "less_or_equal": "xp.less_equal({0}, {1})",
    "and": "xp.logical_and({0}, {1})",
    "or": "xp.logical_or({0}, {1})",
    "xor": "xp.logical_xor({0}, {1})",
    "bit_shift": lambda case: f"xp.bitwise_{case.params['direction'].lower()}_shift({{0}}, {{1}})",
    "squared_diff": "xp.square(xp.subtract({0}, {1}))",
    "where": "xp.where({0}, {1}, {2})",
    "prelu": "xp.where({0} > 0, {0}, xp.multiply({0}, {1}))",
    "strided_slice": _slice,
    "transpose": lambda case: f"xp.permute_dims({{0}}, {permutation(len(case.shapes[0]), case.params)})",
    "reduce_sum": _reduction("sum", widens=True),
    "reduce_prod": _reduction("prod", widens=True),
    "reduce_mean": _reduction("mean", floats_only=True),
    "reduce_max": _extreme("max"),
    "reduce_min": _extreme("min"),
    **dict.fromkeys(("argmax", "argmin"), _place),
    "cumsum": _cumsum,
    "cast": "xp.astype({0}, dtype_named(xp, '{to}'))",
    "split": _split,
    **MOVEMENT,
    **FUNCTIONS,
    "matmul": "xp.matmul({0}, {1})",
    "clip": _clip,
    "gather": _gather,
    "gather_elements": _gather_elements,
    "gather_nd": _gather_nd,
}


def lower(case: Case) -> tuple[str, str]:
    """A function's arguments and its result. Raises Unsupported."""
    names = input_names(case)
    return ", ".join(["xp", *names]), expression("the array API standard", TABLE, case, names, xp="xp")
