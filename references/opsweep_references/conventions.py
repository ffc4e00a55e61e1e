"""The documented departures from the default rules that the references can follow."""

from collections.abc import Mapping

FLOOR_DIVISION = "integer-division-floors"
SATURATION = "integers-saturate"
FLUSHING = "subnormals-flush"
CLAMPED_BACKWARD_START = "backward-start-clamps-to-zero"
OPEN_NAN_ORDER = "min-max-of-nan-is-either-operand"
REQUANTIZE_TO_EVEN = "requantize-ties-to-even"
HALF_POWER_IS_ROOT = "pow-of-one-half-may-be-sqrt"
ERROR_BOUND = "error-bound"

CONVENTIONS = (
    FLOOR_DIVISION,
    SATURATION,
    FLUSHING,
    CLAMPED_BACKWARD_START,
    OPEN_NAN_ORDER,
    REQUANTIZE_TO_EVEN,
    HALF_POWER_IS_ROOT,
    ERROR_BOUND,
)

# The conventions that apply to one operator and dtype. Only ERROR_BOUND uses its value, in ULP.
InForce = Mapping[str, int]
