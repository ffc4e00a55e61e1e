"""JAX's table."""

from collections.abc import Callable, Sequence

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.array_api_functions import FUNCTIONS
from opsweep.backends.array_api_movement import MOVEMENT
from opsweep.backends.engines.expressions import Table, by_keyword, expression, with_params
from opsweep.backends.geometry import spell_slice
from opsweep_cases.axes import without_axis
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.indices import has_negative_indices
from opsweep_cases.operators import OPERATORS, dtype_of, input_names, output_shape
from opsweep_cases.operators.assembling import pads_by_axis
from opsweep_cases.operators.conv import conv_windows
from opsweep_cases.operators.pool import pool_windows
from opsweep_cases.operators.reduce import reduced_axes
from opsweep_cases.operators.resize import COORDINATES
from opsweep_cases.parameters import float32
from opsweep_cases.windows import Window


def _reduction(function: str, more: str = "", *, floats_only: bool = False) -> Callable[[Case], str]:
    def entry(case: Case) -> str:
        if floats_only and dtype_of(case) not in FLOATS:
            raise UnsupportedTypes(f"{function} gives floats only")
        axes = case.params["axes"] or (() if case.params["noop_with_empty_axes"] else None)
        return f"{function}({{0}}, axis={axes}, keepdims={bool(case.params['keepdims'])}{more})"

    return entry


def _extreme(case: Case) -> str:
    if not all(case.shapes[0][axis] for axis in reduced_axes(len(case.shapes[0]), case.params)):
        raise Unsupported("JAX has no extreme of an empty axis")
    return _reduction(f"jnp.{case.op.removeprefix('reduce_')}")(case)


def _place(case: Case) -> str:
    if case.params["select_last_index"]:
        raise Unsupported("JAX gives the first of equal extremes")
    return f"jnp.{case.op}({{0}}, {{axis}}, keepdims={bool(case.params['keepdims'])})"


def _cumsum(case: Case) -> str:
    if case.params["exclusive"]:
        raise Unsupported("JAX's cumsum takes in each element itself")
    return f"jax.lax.cumsum({{0}}, {{axis}} % {{0}}.ndim, {bool(case.params['reverse'])})"


def _pads(windows: Sequence[Window], case: Case) -> str:
    same = {"SAME_UPPER": "SAME", "SAME_LOWER": "SAME_LOWER"}.get(case.params["auto_pad"])
    return repr(same or [(each.before, each.after + each.overhang) for each in windows])


def _max_pool(case: Case) -> str:
    if case.params["with_indices"]:
        raise Unsupported("reduce_window gives no indices")
    windows = [Window(1, 1), Window(1, 1), *pool_windows(case.shapes[0], case.params)]
    _, kernel, strides, dilations, *_ = zip(*windows, strict=True)
    lowest = "-jnp.inf" if dtype_of(case) in FLOATS else "jnp.iinfo({0}.dtype).min"
    settings = f"{kernel}, {strides}, {_pads(windows, case)}, window_dilation={dilations}"
    return f"jax.lax.reduce_window({{0}}, {{0}}.dtype.type({lowest}), jax.lax.max, {settings})"


def _conv(case: Case) -> str:
    if len(case.shapes) == 3:
        raise UnsupportedTypes("JAX's convolutions have no bias")
    windows = conv_windows(case.op, case.shapes, case.params)
    _, _, strides, dilations, *_ = zip(*windows, strict=True)
    if case.op == "conv":
        settings = (
            f"{strides}, {_pads(windows, case)}, rhs_dilation={dilations}, feature_group_count={{group}}"
        )
        return f"jax.lax.conv_general_dilated({{0}}, {{1}}, {settings})"
    if case.params["group"] > 1:
        raise Unsupported("JAX's conv_transpose has no groups")
    # Its pads go around the spread input, where ONNX's are cut from the output.
    pads = [
        (
            start := each.span - 1 - each.before,
            each.outputs + each.span - 2 - (each.extent - 1) * each.stride - start,
        )
        for each in windows
    ]
    axes = "HWD"[: len(windows)]
    layouts = (f"NC{axes}", f"OI{axes}", f"NC{axes}")
    settings = f"{strides}, {pads}, {dilations}, {layouts}"
    return f"jax.lax.conv_transpose({{0}}, {{1}}, {settings}, transpose_kernel=True)"


def _resize(case: Case) -> str:
    params, mode = case.params, case.params["mode"]
    if (
        params[COORDINATES] != "half_pixel"
        or not params["sizes"]
        or params["keep_aspect_ratio_policy"] != "stretch"
    ):
        raise Unsupported("jax.image.resize takes sizes, and goes by half pixels")
    if mode == "nearest":
        if params["nearest_mode"] != "round_prefer_ceil":
            raise Unsupported("jax.image.resize rounds a tie up")
    elif dtype_of(case) not in FLOATS:
        raise Unsupported("jax.image.resize interpolates to floats")
    elif not params["exclude_outside"] and (mode == "cubic" or params["antialias"]):
        raise Unsupported("jax.image.resize leaves out what lies outside")
    elif mode == "cubic" and params["cubic_coeff_a"] != -0.5:
        raise Unsupported("jax.image.resize has a cubic coefficient of -0.5")
    return f"jax.image.resize({{0}}, {output_shape(case)}, {mode!r}, {bool(params['antialias'])})"


def _by_elements(case: Case) -> str:
    x, indices = (without_axis(shape, case.params["axis"] % len(shape)) for shape in case.shapes[:2])
    if x != indices or case.params.get("reduction", "none") != "none":
        raise Unsupported("take_along_axis and put_along_axis span the other axes, and have no reduction")
    if case.op == "gather_elements":
        return "jnp.take_along_axis({0}, {1}, {axis})"
    return "jnp.put_along_axis({0}, {1}, {2}, {axis}, inplace=False)"


def _by_tuples(case: Case) -> str:
    if case.params.get("batch_dims"):
        raise Unsupported("JAX's indexing has no batch axes")
    method = {None: "get()", "none": "set({2})"}.get(case.params.get("reduction"), "{reduction}({2})")
    return "{0}.at[jnp.unstack({1}, axis=-1)]." + method


def _one_hot(case: Case) -> str:
    if has_negative_indices(case, 0):
        raise Unsupported("JAX's one_hot turns nothing on for a negative index")
    return "jnp.where(jax.nn.one_hot({0}, {depth}, dtype=bool, axis={axis}), {1}[1], {1}[0])"


def _topk(case: Case) -> str:
    if not case.params["largest"]:
        raise Unsupported("top_k takes the largest")
    # Its indices are int32.
    return "jax.lax.top_k({0}, {k}, axis={axis})[{output}]" + ".astype('int64')" * case.params["output"]


def _range(case: Case) -> str:
    """Under jax.jit, what settles a shape must be a Python number."""
    numbers = tuple(map(float if dtype_of(case) in FLOATS else int, case.params.values()))
    return f"jnp.arange(*{numbers}, dtype={{0}}.dtype)"


def _pad(case: Case) -> str:
    by_axis = pads_by_axis(len(case.shapes[0]), case.params)
    if case.params["mode"] == "constant":
        value = "{1}" if len(case.shapes) > 1 else "jnp.zeros((), {0}.dtype)"
        return f"jax.lax.pad({{0}}, {value}, {[(*pads, 0) for pads in by_axis]})"
    if min(case.params["pads"]) < 0:
        raise Unsupported("jnp.pad does not crop")
    return f"jnp.pad({{0}}, {by_axis}, '{{mode}}')"


TABLE: Table = {
    **{op: f"jnp.{op}({{0}}, {{1}})" for op in ("add", "pow", "equal", "greater", "less")},
    **{op: f"jnp.{op}({{0}}, {{1}})" for op in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "sub": "jnp.subtract({0}, {1})",
    "mul": "jnp.multiply({0}, {1})",
    "min": "jnp.minimum({0}, {1})",
    "max": "jnp.maximum({0}, {1})",
    "div": lambda case: "jnp.divide({0}, {1})" if dtype_of(case) in FLOATS else "truncating_divide({0}, {1})",
    "mod": "jnp.remainder({0}, {1})",
    "fmod": "jnp.fmod({0}, {1})",
    "floor_div": "jnp.floor_divide({0}, {1})",
    "greater_or_equal": "jnp.greater_equal({0}, {1})",
    "less_or_equal": "jnp.less_equal({0}, {1})",
    "and": "jnp.logical_and({0}, {1})",
    "or": "jnp.logical_or({0}, {1})",
    "xor": "jnp.logical_xor({0}, {1})",
    "bit_shift": lambda case: f"jnp.{case.params['direction'].lower()}_shift({{0}}, {{1}})",
    "squared_diff": "jnp.square(jnp.subtract({0}, {1}))",
    "where": "jnp.where({0}, {1}, {2})",
    "prelu": "jax.nn.leaky_relu({0}, {1})",
    "strided_slice": lambda case: "{0}" + spell_slice(case.params),
    "transpose": "jnp.transpose({0}, {perm})",
    "reduce_sum": _reduction("jnp.sum", ", dtype={0}.dtype"),
    "reduce_mean": _reduction("jnp.mean", floats_only=True),
    **dict.fromkeys(("reduce_max", "reduce_min"), _extreme),
    "reduce_prod": _reduction("jnp.prod", ", dtype={0}.dtype"),
    "reduce_l1": _reduction("jnp.linalg.vector_norm", ", ord=1", floats_only=True),
    "reduce_l2": _reduction("jnp.linalg.vector_norm", floats_only=True),
    "reduce_log_sum_exp": _reduction("jax.nn.logsumexp"),
    **dict.fromkeys(("argmax", "argmin"), _place),
    "cumsum": _cumsum,
    "max_pool": _max_pool,
    **dict.fromkeys(("conv", "conv_transpose"), _conv),
    "resize": _resize,
    "cast": "jax.lax.convert_element_type({0}, '{to}')",
    "split": "jax.lax.split({0}, {split}, {axis} % {0}.ndim)[{output}]",
    **MOVEMENT,
    **FUNCTIONS,
    "erf": "jax.lax.erf({0})",
    **{op: f"jax.nn.{op}({{0}})" for op in ("relu", "sigmoid", "hard_swish", "softplus", "mish")},
    **{op: f"jax.nn.{op}({{0}}, {{alpha}})" for op in ("leaky_relu", "elu", "celu")},
    "selu": with_params("jax.nn.selu({0})", **OPERATORS["selu"].params()),
    "hard_sigmoid": with_params("jax.nn.hard_sigmoid({0})", alpha=float32(1 / 6), beta=0.5),
    "softsign": "jax.nn.soft_sign({0})",
    "gelu": "jax.nn.gelu({0}, approximate='{approximate}' == 'tanh')",
    **{op: with_params(f"jax.nn.{op}({{0}}, {{axis}})", opset=13) for op in ("softmax", "log_softmax")},
    "range": _range,
    "pad": _pad,
    "matmul": "jnp.matmul({0}, {1})",
    "clip": lambda case: f"jnp.clip({{0}}{by_keyword(case)})",
    "gather": "jnp.take({0}, {1}, {axis})",
    **dict.fromkeys(("gather_elements", "scatter_elements"), _by_elements),
    **dict.fromkeys(("gather_nd", "scatter_nd"), _by_tuples),
    "one_hot": _one_hot,
    "topk": _topk,
}


def lower(case: Case) -> tuple[str, str]:
    """A function's arguments and its result. Raises Unsupported."""
    names = input_names(case)
    result = expression("JAX", TABLE, case, names, xp="jnp")
    if case.variant.runtime_bounds or case.variant.fed_params:
        raise Unsupported("jax.jit needs bounds and axes as constants")
    return ", ".join(names), result
