"""Every trait with its wording: the general ones, and each operator's own."""

from opsweep_cases.operators import OPERATORS
from opsweep_cases.traits.general import SHAPE_FLAGS, SHAPE_NUMBERS, VARIANT_FLAGS, VARIANT_NUMBERS

_ALL = OPERATORS.values()

FLAGS = SHAPE_FLAGS | {name: text for each in _ALL for name, text in each.flags.items()} | VARIANT_FLAGS
NUMBERS = (
    SHAPE_NUMBERS | {name: text for each in _ALL for name, text in each.numbers.items()} | VARIANT_NUMBERS
)
WORDS = {name: text for each in _ALL for name, text in each.words.items()}
