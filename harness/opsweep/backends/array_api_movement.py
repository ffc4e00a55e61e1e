"""The part of the array API's table for operators that move elements. JAX has the same functions."""

from opsweep.backend import Unsupported
from opsweep.backends.engines.expressions import Table, operands_of
from opsweep_cases.case import Case
from opsweep_cases.operators import output_shape


def _reshape(case: Case) -> str:
    if 0 in case.params["shape"] and not case.params["allowzero"]:
        raise Unsupported("in its reshape a 0 copies no extent")
    return "{xp}.reshape({0}, {shape})"


def _squeeze(case: Case) -> str:
    if not case.params["axes"]:
        raise Unsupported("its squeeze needs axes")
    return "{xp}.squeeze({0}, axis={axes})"


def _unsqueeze(case: Case) -> str:
    if len(case.params["axes"]) > 1:
        raise Unsupported("its expand_dims adds one axis")
    return f"{{xp}}.expand_dims({{0}}, axis={case.params['axes'][0]})"


def _range(case: Case) -> str:
    number = "float" if "float" in case.dtypes[0] else "int"
    numbers = ", ".join(f"{number}({{{at}}})" for at in range(3))
    # MLX's arrays have no device.
    where = "**({{'device': {0}.device}} if hasattr({0}, 'device') else {{}})"
    return f"{{xp}}.arange({numbers}, dtype={{0}}.dtype, {where})"


MOVEMENT: Table = {
    "reshape": _reshape,
    "squeeze": _squeeze,
    "unsqueeze": _unsqueeze,
    "identity": "{xp}.asarray({0}, copy=True)",
    "expand": lambda case: f"{{xp}}.broadcast_to({{0}}, {output_shape(case)})",
    "tile": "{xp}.tile({0}, {repeats})",
    "concat": lambda case: f"{{xp}}.concat([{operands_of(case)}], axis={{axis}})",
    "trilu": lambda case: f"{{xp}}.{'triu' if case.params['upper'] else 'tril'}({{0}}, k={{k}})",
    "range": _range,
}
