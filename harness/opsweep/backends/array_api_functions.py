"""The part of the array API's table for functions of one number. torch and JAX have the same names."""

from opsweep.backend import Unsupported
from opsweep.backends.engines.expressions import Table
from opsweep_cases.case import Case

_SAME_NAMES = (
    *("abs", "sign", "floor", "ceil", "round", "sqrt", "reciprocal", "exp", "log"),
    *(start + name + end for name in ("sin", "cos", "tan") for start in ("", "a") for end in ("", "h")),
)


def _is_inf(case: Case) -> str:
    if not all(case.params.values()):
        raise Unsupported("its isinf finds both signs")
    return "{xp}.isinf({0})"


FUNCTIONS: Table = {
    **{op: f"{{xp}}.{op}({{0}})" for op in _SAME_NAMES},
    "neg": "{xp}.negative({0})",
    "is_nan": "{xp}.isnan({0})",
    "is_inf": _is_inf,
    "not": "{xp}.logical_not({0})",
    "bitwise_not": "~{0}",
}
