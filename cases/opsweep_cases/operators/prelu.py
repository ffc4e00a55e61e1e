"""PReLU, whose slope broadcasts to x and may not enlarge it."""

from collections.abc import Iterable, Sequence

from opsweep_cases.broadcasting import IN_PLACE, Broadcasting
from opsweep_cases.case import Shape, Signature, Variant, require
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.ordinary import floats, plain
from opsweep_cases.definition import Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FIRST_NUMBERS, FLOATS, LATER_INTEGERS, Array
from opsweep_cases.kinds import by_name
from opsweep_cases.shapes import Pair, broadcast_shape, fits_within


class WithSlope(Broadcasting):
    inputs = ("x", "slope")
    operand_phrases = ("x", "the slope", "")

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(broadcast_shape(shapes) == shapes[0], "the slope may not enlarge x")
        return shapes[0]

    def taken(self, recipes: Iterable[tuple[Pair, Variant]]) -> list[tuple[Pair, Variant]]:
        return [(pair, variant) for pair, variant in recipes if _fits(pair) and _fits(variant.after)]


def _fits(pair: Sequence[Shape]) -> bool:
    return not pair or fits_within(pair[1], pair[0])


class _Prelu(WithSlope):
    name = "prelu"
    kind = "binary"
    signatures = alike((*FIRST_NUMBERS, *LATER_INTEGERS), 2)
    variants = IN_PLACE
    onnx = ("PRelu",)
    opsets = (9,)
    telling_data = ("ties",)

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return super().recipes(dtypes) | {"ordinary": _ordinary}


def _ordinary(draw: Draw) -> Array:
    return floats(draw, lowest=0.25) if draw.operand == 1 and draw.dtype in FLOATS else plain(draw)


BY_NAME = by_name(_Prelu())
