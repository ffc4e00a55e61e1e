"""The array API's table. An entry calls only what the standard defines, on the library `xp`."""

from math import prod

from opsweep.backends.engines.expressions import Table, expression
from opsweep.backends.geometry import python_index, spell_slice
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


def _sum(case: Case) -> str:
    # By default a sum of narrow integers is widened.
    dtype = "" if dtype_of(case) in FLOATS else ", dtype={0}.dtype"
    return f"xp.sum({{0}}, axis={reduced_axes(case)}{dtype}, keepdims={bool(case.params['keepdims'])})"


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


TABLE: Table = {
    **{op: f"xp.{op}({{0}}, {{1}})" for op in ("add", "pow", "equal", "greater", "less")},
    **{op: f"xp.{op}({{0}}, {{1}})" for op in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "sub": "xp.subtract({0}, {1})",
    "mul": "xp.multiply({0}, {1})",
    "min": "xp.minimum({0}, {1})",
    "max": "xp.maximum({0}, {1})",
    "div": lambda case: "xp.divide({0}, {1})" if dtype_of(case) in FLOATS else "xp.floor_divide({0}, {1})",
    "squared_diff": "xp.square(xp.subtract({0}, {1}))",
    "where": "xp.where({0}, {1}, {2})",
    "prelu": "xp.where({0} > 0, {0}, xp.multiply({0}, {1}))",
    "strided_slice": _slice,
    "transpose": lambda case: f"xp.permute_dims({{0}}, {permutation(len(case.shapes[0]), case.params)})",
    "reduce_sum": _sum,
    "cast": "xp.astype({0}, dtype_named(xp, '{to}'))",
    "split": _split,
    "clip": _clip,
    "gather": _gather,
}


def lower(case: Case) -> tuple[str, str]:
    """A function's arguments and its result. Raises Unsupported."""
    names = input_names(case)
    return ", ".join(["xp", *names]), expression("the array API standard", TABLE, case, names)
