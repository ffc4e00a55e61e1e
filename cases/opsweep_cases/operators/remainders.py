"""`mod`, with the divisor's sign; `fmod`, with the dividend's; and `floor_div`, as in NumPy."""

from collections.abc import Iterator, Sequence
from functools import cache

from opsweep_cases.case import NO_PARAMS, Params, Signature, Variant, require
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import operands
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.ordinary import floats
from opsweep_cases.definition import OnnxNode, Values
from opsweep_cases.dtypes import FLOATS, NUMBERS, Array
from opsweep_cases.kinds import by_name
from opsweep_cases.operators.binary import DIVISION_PHRASES, NEAR, Division

_DIVISORS = (1, 2, -2, 8, -8, 3, -7)


def _large_dividends(draw: Draw) -> Array:
    """A quotient goes up to where the 16-bit floats no longer hold its fraction."""
    return floats(draw, lowest=16) if draw.dtype in FLOATS and draw.operand == 0 else operands.divisible(draw)


@cache
def _by_constants() -> Sequence[Configuration]:
    variant = Variant(constants=(1,))
    return [Configuration((67,), (), variant=variant, literals=((1, (str(each),)),)) for each in _DIVISORS]


class _Remainder(Division):
    edition = 3
    onnx_parameters = ("fmod",)

    def __init__(self, name: str, *onnx: str, dtypes: Sequence[str] = NUMBERS, fmod: int = 0) -> None:
        super().__init__(
            name,
            *onnx,
            dtypes=dtypes,
            opsets=(10,) * len(onnx),
            ordinary=_large_dividends,
            telling_data=NEAR,
            phrases=DIVISION_PHRASES,
        )
        self._fmod = fmod

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches the masks, shifts and products that a compiler puts in place of a constant divisor."""
        yield from super().case_sets(depth)
        for dtypes in (each for each in self.signatures if each[0].startswith("int")):
            count = by_depth(depth, quick=len(_DIVISORS) * (dtypes[0] == "int32"))
            yield CaseSet(self.name, dtypes, _by_constants, count, edition=self.edition)

    def in_onnx(self, dtypes: Signature) -> bool:
        """Mod must have `fmod` for floats."""
        return bool(self.onnx) and (dtypes[0] in FLOATS) == self._fmod

    def read_onnx(self, node: OnnxNode) -> Params:
        require(node.values.get("fmod", 0) == self._fmod, "opsweep has fmod for floats, and mod for integers")
        return NO_PARAMS

    def onnx_values(self, params: Values) -> Values:
        return Params(fmod=1) if self._fmod else params


BY_NAME = by_name(
    _Remainder("mod", "Mod"), _Remainder("fmod", "Mod", dtypes=FLOATS, fmod=1), _Remainder("floor_div")
)
