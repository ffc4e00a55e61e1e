"""The documented departures from the default rules that the references can follow."""

from collections.abc import Mapping, Sequence

FLOOR_DIVISION = "integer-division-floors"
SATURATION = "integers-saturate"
FLUSHING = "subnormals-flush"
CLAMPED_BACKWARD_START = "backward-start-clamps-to-zero"
OPEN_NAN_ORDER = "min-max-of-nan-is-either-operand"
REQUANTIZE_TO_EVEN = "requantize-ties-to-even"
DOUBLE_ROUNDING = "requantize-may-round-twice"
SLOPE_ON_CHANNELS = "vector-slope-follows-channels"
EARLY_ZERO_POINT = "zero-point-may-be-added-first"
HALF_POWER_IS_ROOT = "pow-of-one-half-may-be-sqrt"
FINITE_MATH = "finite-math-only"
ERROR_BOUND = "error-bound"

CONVENTIONS = (
    FLOOR_DIVISION,
    SATURATION,
    FLUSHING,
    CLAMPED_BACKWARD_START,
    OPEN_NAN_ORDER,
    REQUANTIZE_TO_EVEN,
    DOUBLE_ROUNDING,
    SLOPE_ON_CHANNELS,
    EARLY_ZERO_POINT,
    HALF_POWER_IS_ROOT,
    FINITE_MATH,
    ERROR_BOUND,
)

# Never declared. In force where FLUSHING is declared for the output's dtype, which may not be the inputs'.
RESULT_FLUSHING = "subnormal-results-flush"

# The conventions that apply to one operator and dtype. Only ERROR_BOUND uses its value, in ULP.
InForce = Mapping[str, int]

_ANY = "*"


def for_graphs(name: str, ops: Sequence[str], dtypes: Sequence[str], ulps: int) -> InForce:
    """A graph's nodes differ in operator and dtype, so each key says where its convention holds."""
    return {f"{name} {op} {dtype}": ulps for op in ops or (_ANY,) for dtype in dtypes or (_ANY,)}


def for_node(of_graphs: InForce, op: str, dtype: str = _ANY) -> InForce:
    scopes = [f" {own} {name}" for own in (op, _ANY) for name in (dtype, _ANY)] if of_graphs else ()
    return {name: of_graphs[name + at] for at in scopes for name in CONVENTIONS if name + at in of_graphs}


# The widest ERROR_BOUND, in ULP, that leaves a result its first three bits. More accepts nearly anything.
WIDEST_BOUNDS = {"float16": 2**7, "bfloat16": 2**4, "float32": 2**20, "float64": 2**49}


def bounded_dtypes(named: Sequence[str], ulps: int) -> list[str]:
    """Those to which an ERROR_BOUND applies. One that names none skips those that it is too wide for."""
    return [name for name, widest in WIDEST_BOUNDS.items() if name in (named or (name,)) and ulps <= widest]
