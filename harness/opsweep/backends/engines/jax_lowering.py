"""JAX's table."""

from opsweep.backend import Unsupported
from opsweep.backends.engines.expressions import Table, by_keyword, expression
from opsweep.backends.geometry import spell_slice
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import dtype_of, input_names


def _sum(case: Case) -> str:
    axes = case.params["axes"] or (() if case.params["noop_with_empty_axes"] else None)
    return f"jnp.sum({{0}}, {axes}, {{0}}.dtype, keepdims={bool(case.params['keepdims'])})"


TABLE: Table = {
    **{op: f"jnp.{op}({{0}}, {{1}})" for op in ("add", "pow", "equal", "greater", "less")},
    **{op: f"jnp.{op}({{0}}, {{1}})" for op in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "sub": "jnp.subtract({0}, {1})",
    "mul": "jnp.multiply({0}, {1})",
    "min": "jnp.minimum({0}, {1})",
    "max": "jnp.maximum({0}, {1})",
    "div": lambda case: "jnp.divide({0}, {1})" if dtype_of(case) in FLOATS else "truncating_divide({0}, {1})",
    "squared_diff": "jnp.square(jnp.subtract({0}, {1}))",
    "where": "jnp.where({0}, {1}, {2})",
    "prelu": "jax.nn.leaky_relu({0}, {1})",
    "strided_slice": lambda case: "{0}" + spell_slice(case.params),
    "transpose": "jnp.transpose({0}, {perm})",
    "reduce_sum": _sum,
    "cast": "jax.lax.convert_element_type({0}, '{to}')",
    "split": "jax.lax.split({0}, {split}, {axis} % {0}.ndim)[{output}]",
    "clip": lambda case: f"jnp.clip({{0}}{by_keyword(case)})",
    "gather": "jnp.take({0}, {1}, {axis})",
}


def lower(case: Case) -> tuple[str, str]:
    """A function's arguments and its result. Raises Unsupported."""
    names = input_names(case)
    result = expression("JAX", TABLE, case, names)
    if case.variant.runtime_bounds or case.variant.fed_params:
        raise Unsupported("jax.jit needs bounds and axes as constants")
    return ", ".join(names), result
