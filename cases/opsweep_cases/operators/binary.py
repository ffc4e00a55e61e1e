"""Two inputs that broadcast as in NumPy: arithmetic, comparisons and bitwise operators."""

from collections.abc import Mapping, Sequence

import numpy as np

from opsweep_cases.broadcasting import IN_PLACE, Broadcasting
from opsweep_cases.case import Case, Signature, require
from opsweep_cases.data import awkward
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.ordinary import MODEST_BITS, floats, integers, plain
from opsweep_cases.definition import OnnxGraph, Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FIRST_DTYPES, FIRST_INTEGERS, FIRST_NUMBERS, FLOATS, Array, numpy_dtype
from opsweep_cases.kinds import by_name

_NEAR = ("near",)


class Binary(Broadcasting):
    kind = "binary"

    variants = IN_PLACE

    def __init__(
        self,
        name: str,
        *onnx: str,
        dtypes: Sequence[str] = FIRST_NUMBERS,
        ordinary: Recipe = plain,
        telling_data: Sequence[str] = (),
        phrases: Sequence[str] = Broadcasting.operand_phrases,
    ) -> None:
        self.name, self.onnx, self.signatures = name, onnx, alike(dtypes, 2)
        self._ordinary, self.telling_data, self.operand_phrases = ordinary, telling_data, phrases

    @property
    def configured_as(self) -> str:
        return "add"

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        near = {} if "bool" in dtypes else {"near": awkward.near}
        return super().recipes(dtypes) | {"ordinary": self._ordinary} | near


class Comparison(Binary):
    variants = Operator.variants

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return "bool"


class _SquaredDifference(Binary):
    def write_onnx(self, graph: OnnxGraph, case: Case, inputs: Sequence[str]) -> str:
        [difference] = graph.node("Sub", inputs)
        return graph.node("Mul", [difference, difference])[0]


class _Division(Binary):
    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        recipes = super().recipes(dtypes)
        return recipes | {"edges": _divisible_edges} if "edges" in recipes else recipes

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        if (dtype := next(iter(given.values())).dtype).kind in "iu":
            require(1 not in given or given[1].all(), "an integer division by 0 is undefined")
            # An input that is drawn may hold anything but 0.
            meet = (
                at not in given or value in given[at] for at, value in enumerate((np.iinfo(dtype).min, -1))
            )
            require(
                dtype.kind == "u" or not all(meet), "the lowest integer might meet -1, which is undefined"
            )


def _ordered(draw: Draw) -> Array:
    """A lone element lies between the other input's ends, where it wins and loses."""
    values = plain(draw)
    other = 1 - draw.operand
    sizes = draw.source.sizes
    is_lone = (sizes[draw.operand] == 1) & (sizes[other] > 1)
    if is_lone[draw.owners].any():
        few = draw.only(lone := np.flatnonzero(draw.spread(is_lone)))
        first, last = (plain(few.at(other, index)) for index in (few.index, few.sizes(other) - 1))
        values[lone] = (first.astype(np.float64) + last.astype(np.float64)) / 2
    return values


def _matching(draw: Draw) -> Array:
    """Two values a case, so that half of the outputs are true; a third makes the last one false."""
    choice = draw.noise(0) >> 31
    is_lone = [sizes == 1 for sizes in draw.source.sizes]
    (first, _), (last, _) = draw.firsts_and_lasts()
    if draw.dtype == "bool":
        choice[last] = 1 if draw.operand == 0 else draw.spread(is_lone[0])[last]
    else:
        choice[last] = 1 + draw.operand
    choice[first] = 0
    lone_pairs = np.flatnonzero(draw.spread(is_lone[0] & is_lone[1]))
    choice[lone_pairs] = draw.only(lone_pairs).case_noise(0) & draw.operand
    if draw.dtype == "bool":
        return np.asarray(choice ^ (draw.case_noise(1) & 1), bool)
    return plain(draw.at(0, choice))


def _division(draw: Draw) -> Array:
    """Integer divisors have half of the dividend's bits, or most quotients would be 0."""
    if draw.dtype in FLOATS:
        return floats(draw)
    dtype = numpy_dtype(draw.dtype)
    bits = min(2 * MODEST_BITS, 8 * dtype.itemsize - 1)
    if draw.operand == 0:
        return integers(draw, bits)
    code, side = draw.shuffled(bits // 2)
    magnitude = code.astype(np.int32) + 2
    mirrored = magnitude + 2 ** (bits // 2) if dtype.kind == "u" else -magnitude
    return np.where(side, mirrored, magnitude).astype(dtype)


def _power(draw: Draw) -> Array:
    """8 to the 4th, and its inverse, are normal numbers even in float16."""
    return np.abs(floats(draw)) if draw.operand == 0 else floats(draw, lowest=0.25)


def _divisible_edges(draw: Draw) -> Array:
    """Leaves out the undefined divisions: each case gives up either the minimum or -1."""
    values = awkward.edges(draw)
    keeps_minimum = (draw.case_noise(2) & 1).astype(bool)
    minimum = np.iinfo(draw.dtype).min
    if draw.operand == 1:
        values[values == 0] = 3
    if minimum and draw.operand == 1:
        values[keeps_minimum & (values == -1)] = -3
    elif minimum:
        values[~keeps_minimum & (values == minimum)] = minimum + 2
    return values


BY_NAME = by_name(
    Binary("add", "Add"),
    Binary("sub", "Sub", telling_data=_NEAR),
    Binary("mul", "Mul", telling_data=("ties",)),
    _SquaredDifference("squared_diff", "Sub", "Mul", telling_data=_NEAR),
    _Division(
        "div", "Div", ordinary=_division, telling_data=_NEAR, phrases=("the dividend", "the divisor", "")
    ),
    Binary("pow", "Pow", dtypes=FLOATS, ordinary=_power, phrases=("the base", "the exponent", "")),
    Binary("min", "Min", ordinary=_ordered, telling_data=_NEAR),
    Binary("max", "Max", ordinary=_ordered, telling_data=_NEAR),
    Comparison("greater", "Greater", ordinary=_ordered, telling_data=_NEAR),
    Comparison("less", "Less", ordinary=_ordered, telling_data=_NEAR),
    Comparison("equal", "Equal", dtypes=FIRST_DTYPES, ordinary=_matching, telling_data=_NEAR),
    Binary("bitwise_and", "BitwiseAnd", dtypes=FIRST_INTEGERS),
    Binary("bitwise_or", "BitwiseOr", dtypes=FIRST_INTEGERS),
    Binary("bitwise_xor", "BitwiseXor", dtypes=FIRST_INTEGERS),
)
