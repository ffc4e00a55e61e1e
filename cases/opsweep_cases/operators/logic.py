"""The comparisons that allow a tie, the operators on booleans, and `bit_shift`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np

from opsweep_cases.case import Params, Signature, require
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, operands, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Recipe, Shapes, Values
from opsweep_cases.dtypes import NUMBERS, Array, numpy_dtype
from opsweep_cases.kinds import by_name
from opsweep_cases.operators.binary import NEAR, Binary, Comparison
from opsweep_cases.parameters import Choice
from opsweep_cases.shapes import VECTOR_LENGTHS, main_patterns


class _OrEqual(Comparison):
    edition = 3

    def __init__(self, name: str, node_type: str) -> None:
        super().__init__(
            name, node_type, dtypes=NUMBERS, opsets=(12,), ordinary=operands.ordered, telling_data=NEAR
        )


class _Logical(Binary):
    edition = 3

    def __init__(self, name: str, *, is_decided_by: bool) -> None:
        super().__init__(name, name.title(), dtypes=("bool",), ordinary=partial(_undecided, is_decided_by))


def _undecided(deciding: bool, draw: Draw) -> Array:
    """A lone element leaves the result to the other operand. The first result differs from the last."""
    values, (firsts, lasts) = draw.noise(0) % 3 == 0, (each for each, _ in draw.firsts_and_lasts())
    values[lasts], values[firsts] = (draw.sizes(0) == 1)[lasts] | (draw.operand == 0), False
    return np.asarray(values == deciding)


class _BitShift(Binary):
    edition = 3
    parameters = (Choice("direction", ("LEFT", "RIGHT")),)
    words = Params(direction="the direction")

    @property
    def configured_as(self) -> str:
        return self.name

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 11

    def plain_params(self, dtypes: Signature) -> Params:
        """`case_sets` has the other direction."""
        return self.params(direction="LEFT" if dtypes[0] in ("uint16", "uint32") else "RIGHT")

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        require(
            1 not in given or (given[1] < 8 * given[1].itemsize).all(),
            "a shift by the whole width is undefined",
        )

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {
            "ordinary": partial(_shifted, ordinary.plain, 4),
            "edges": partial(_shifted, awkward.edges, 64),
        }

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a direction that is ignored, and a shift in too narrow or a signed type."""
        for dtypes in self.signatures:
            other = "RIGHT" if self.plain_params(dtypes)["direction"] == "LEFT" else "LEFT"
            for data in self.recipes(dtypes):
                yield CaseSet(self.name, dtypes, partial(_shifts, other, data), by_depth(depth, quick=6))


def _shifted(of_x: Recipe, limit: int, draw: Draw) -> Array:
    if draw.operand == 0:
        return of_x(draw)
    dtype = numpy_dtype(draw.dtype)
    return draw.shuffled(min(limit, 8 * dtype.itemsize).bit_length() - 1)[0].astype(dtype)


@cache
def _shifts(direction: str, data: str) -> Sequence[Configuration]:
    pairs = [pair for length in VECTOR_LENGTHS for pair in main_patterns(2, length)]
    return [
        _SHIFT.configuration(*pair, params=_SHIFT.params(direction=direction), data=data) for pair in pairs
    ]


_SHIFT = _BitShift(
    "bit_shift", "BitShift", dtypes=("uint32", "uint8", "uint16", "uint64"), phrases=("x", "the shift", "")
)
BY_NAME = by_name(
    _OrEqual("greater_or_equal", "GreaterOrEqual"),
    _OrEqual("less_or_equal", "LessOrEqual"),
    _Logical("and", is_decided_by=False),
    _Logical("or", is_decided_by=True),
    _Logical("xor", is_decided_by=True),
    _SHIFT,
)
