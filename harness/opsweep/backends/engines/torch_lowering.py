"""torch's table."""

from collections.abc import Callable

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.expressions import Table, by_keyword, expression
from opsweep.backends.engines.torch_functions import FUNCTIONS
from opsweep.backends.engines.torch_indexing import INDEXING
from opsweep.backends.engines.torch_movement import MOVEMENT
from opsweep.backends.engines.torch_quantizing import QUANTIZING, check_on_cuda
from opsweep.backends.engines.torch_windows import WINDOWS
from opsweep.backends.geometry import python_index, spell_slice
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import OPERATORS, dtype_of, input_names, steps_of
from opsweep_cases.operators.reduce import reduced_axes

# These give a view, which costs nothing. A copy makes the device read it.
_VIEWS = ("strided_slice", "gather", *MOVEMENT)
_COPY = ".clone(memory_format=torch.contiguous_format)"
# torch supports these case by case, and keeps no list. These operators have kernels for them.
_SHELL_DTYPES = ("uint16", "uint32", "uint64")
_EVERYWHERE = ("equal", "strided_slice", "transpose", "split", "cast")
_SHELL_OPS = {
    "cpu": (*_EVERYWHERE, "mul", "where", "gather", "bitwise_and", "bitwise_or", "bitwise_xor"),
    "cuda": _EVERYWHERE,
}


def _div(case: Case) -> str:
    rounding = "" if dtype_of(case) in FLOATS else ', rounding_mode="trunc"'
    return f"torch.div({{0}}, {{1}}{rounding}{{out}})"


def _prelu(case: Case) -> str:
    x, slope = case.shapes
    aligned = (1,) * (len(x) - len(slope)) + slope
    if dtype_of(case) not in FLOATS:
        raise Unsupported("torch's prelu takes floats only")
    if any(extent != 1 for axis, extent in enumerate(aligned) if axis != 1):
        raise Unsupported("torch's prelu takes one slope, or one for each index of axis 1")
    if case.variant.after:
        raise Unsupported("torch's prelu cannot take every slope that the model would meet first")
    if case.variant.alias is not None:
        raise Unsupported("torch's prelu cannot write over an input")
    return "torch.nn.functional.prelu({0}, {1}.reshape(-1))"


def _slice(case: Case) -> str:
    if any(isinstance(item, slice) and item.step < 0 for item in python_index(case.params)):
        raise Unsupported("torch's slicing has no negative steps")
    return "{0}" + spell_slice(case.params)


def _reduction(
    template: str, *, floats_only: bool = False, takes_empty: bool = True
) -> Callable[[Case], str]:
    """In the template, DIMS stands for the axes and whether to keep them."""

    def entry(case: Case) -> str:
        [shape], given = case.shapes, case.params["axes"]
        if floats_only and dtype_of(case) not in FLOATS:
            raise UnsupportedTypes(f"torch has {case.op} for floats only")
        if case.params["noop_with_empty_axes"] and not given:
            raise Unsupported("torch cannot reduce over no axis")
        if not takes_empty and not all(shape[axis] for axis in given or range(len(shape))):
            raise Unsupported("torch has no extreme of an empty axis")
        return template.replace("DIMS", f"{given or None}, {bool(case.params['keepdims'])}")

    return entry


def _every_axis(entry: Callable[[Case], str]) -> Callable[[Case], str]:
    """For a function that takes no None for its axes."""
    return lambda case: entry(case).replace("None", str(tuple(range(len(case.shapes[0]))) or 0))


def _prod(case: Case) -> str:
    axes, keeps = (
        case.params["axes"] or reduced_axes(len(case.shapes[0]), case.params),
        case.params["keepdims"],
    )
    if len(axes) == 1:
        return f"torch.prod({{0}}, {axes[0]}, {bool(keeps)}, dtype={{0}}.dtype)"
    if keeps or len(axes) < len(case.shapes[0]):
        raise Unsupported("torch.prod takes one axis, or drops them all")
    return "torch.prod({0}, dtype={0}.dtype)"


def _place(case: Case) -> str:
    if case.params["select_last_index"]:
        raise Unsupported("torch gives the first of equal extremes")
    return f"torch.{case.op}({{0}}, {{axis}}, {bool(case.params['keepdims'])})"


def _cumsum(case: Case) -> str:
    if case.params["exclusive"] or case.params["reverse"]:
        raise Unsupported("torch.cumsum runs forward, and takes in each element itself")
    return "torch.cumsum({0}, {axis}, dtype={0}.dtype)"


def _clip(case: Case) -> str:
    if not (bounds := by_keyword(case)):
        raise Unsupported("torch.clamp needs a bound")
    return f"torch.clamp({{0}}{bounds})"


def _gemm(case: Case) -> str:
    a, b = (f"{{{at}}}" + ".T" * case.params[name] for at, name in enumerate(("transA", "transB")))
    if len(case.shapes) == 3:
        return f"torch.addmm({{2}}, {a}, {b}, beta={{beta}}, alpha={{alpha}})"
    if case.params["alpha"] != 1:
        raise Unsupported("torch.mm has no alpha")
    return f"torch.mm({a}, {b})"


TABLE: Table = {
    **{op: f"torch.{op}({{0}}, {{1}}{{out}})" for op in ("add", "sub", "mul", "pow", "greater", "less")},
    **{op: f"torch.{op}({{0}}, {{1}}{{out}})" for op in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "min": "torch.minimum({0}, {1}{out})",
    "max": "torch.maximum({0}, {1}{out})",
    "equal": "torch.eq({0}, {1})",
    "div": _div,
    "mod": "torch.remainder({0}, {1}{out})",
    "fmod": "torch.fmod({0}, {1}{out})",
    "floor_div": "torch.floor_divide({0}, {1}{out})",
    "greater_or_equal": "torch.greater_equal({0}, {1})",
    "less_or_equal": "torch.less_equal({0}, {1})",
    "and": "torch.logical_and({0}, {1}{out})",
    "or": "torch.logical_or({0}, {1}{out})",
    "xor": "torch.logical_xor({0}, {1}{out})",
    "bit_shift": lambda case: f"torch.bitwise_{case.params['direction'].lower()}_shift({{0}}, {{1}}{{out}})",
    "squared_diff": "torch.square(torch.sub({0}, {1}{out}){out})",
    "where": "torch.where({0}, {1}, {2}{out})",
    "prelu": _prelu,
    "strided_slice": _slice,
    **MOVEMENT,
    **FUNCTIONS,
    "reduce_sum": _reduction("torch.sum({0}, DIMS, dtype={0}.dtype)"),
    "reduce_mean": _reduction("torch.mean({0}, DIMS)", floats_only=True),
    "reduce_max": _every_axis(_reduction("torch.amax({0}, DIMS)", takes_empty=False)),
    "reduce_min": _every_axis(_reduction("torch.amin({0}, DIMS)", takes_empty=False)),
    "reduce_prod": _prod,
    "reduce_l1": _reduction("torch.linalg.vector_norm({0}, 1, DIMS)", floats_only=True),
    "reduce_l2": _reduction("torch.linalg.vector_norm({0}, 2, DIMS)", floats_only=True),
    "reduce_log_sum_exp": _every_axis(_reduction("torch.logsumexp({0}, DIMS)")),
    **dict.fromkeys(("argmax", "argmin"), _place),
    "cumsum": _cumsum,
    **WINDOWS,
    "cast": "{0}.to(torch.{to}, copy=True)",
    "matmul": "torch.matmul({0}, {1})",
    "gemm": _gemm,
    "clip": _clip,
    **INDEXING,
    **QUANTIZING,
}


def lower(case: Case, device: str) -> tuple[str, str]:
    """A function's arguments and its result. Raises Unsupported."""
    steps = [step.case.op for step in steps_of(case)]
    if dtype_of(case) in _SHELL_DTYPES and any(op in TABLE and op not in _SHELL_OPS[device] for op in steps):
        raise UnsupportedTypes(
            f"torch documents {dtype_of(case)} as a shell dtype, with limited operator support"
        )
    if device == "cuda" and case.op == "matmul" and dtype_of(case) not in FLOATS:
        raise UnsupportedTypes("on CUDA, torch multiplies matrices of floats only")
    if device == "cuda":
        check_on_cuda(case)
    names, alias = input_names(case), case.variant.alias
    out = "" if alias is None else f", out={names[alias]}"
    is_view = steps[-1] in _VIEWS and not OPERATORS[case.op].has_nodes
    return ", ".join(names), expression("torch", TABLE, case, names, out=out, xp="torch") + _COPY * is_view


def reads_a_number(case: Case, result: str) -> bool:
    """Whether its lowering makes a Python number of a tensor, as indexing by a scalar does too."""
    return ".item()" in result or (case.op == "gather" and not case.shapes[1])
