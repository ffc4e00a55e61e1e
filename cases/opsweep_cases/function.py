"""What the definitions of functions of one number have in common."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from opsweep_cases.case import PLAIN, Params, Shape, Signature, Variant
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import arguments, awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype
from opsweep_cases.parameters import Choice, Parameter
from opsweep_cases.traits.general import Traits, present

_DATA_WORDS = {
    "every": "every value of the type",
    "magnitudes": "values of any magnitude",
    "far": "values around an exponential's limits",
}
# The body of a vector loop, and rows that are all tail.
_SHAPES: Sequence[Shape] = ((1027,), (67,), (33, 3), (2, 8, 3, 5), (3,), ())


class Function(Operator):
    data_words = _DATA_WORDS
    flags = Params(own_params=("a parameter is given", "each parameter has its default"))

    def __init__(
        self,
        name: str,
        node_type: str,
        opsets: Sequence[int] = (9,),
        *,
        dtypes: Sequence[str] = FLOATS,
        ordinary: Recipe = ordinary.plain,
        parameters: Sequence[Parameter] = (),
        settings: Sequence[Values] = (),
        first_opset: int = 0,
    ) -> None:
        """`settings` are the params to try beside the defaults."""
        self.name, self.onnx, self.opsets, self._first_opset = name, (node_type,), opsets, first_opset
        self.signatures, self.parameters, self._ordinary = alike(dtypes, 1), parameters, ordinary
        self.words = {each.name: each.name for each in parameters if isinstance(each, Choice)}
        self._settings = [self.params(**own) for own in ({}, *settings)]

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        return shapes[0]

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return self._first_opset

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        recipes = super().recipes(dtypes) | {"ordinary": self._ordinary}
        if dtypes[0] in FLOATS:
            recipes |= {
                "magnitudes": arguments.any_magnitude,
                "far": arguments.far_out,
                "ties": arguments.halves,
            }
        return recipes | ({"every": arguments.every_value} if _has_few_values(dtypes[0]) else {})

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | present([("own_params", params != self._settings[0])])

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        yield (shape,), self._settings[sum(shape) % len(self._settings)]

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches an approximation that fails somewhere on the line, in the body, the tail or the folder."""
        for dtypes in self.signatures:
            main, recipes = dtypes == self.main_signature, self.recipes(dtypes)
            # Where there is every value, nothing else can add one.
            for data in ("every", "ordinary") if "every" in recipes else recipes:
                quick = len(self._settings) if main or data == "every" else int(data != "far")
                size = 256 ** numpy_dtype(dtypes[0]).itemsize if data == "every" else 0
                yield CaseSet(
                    self.name, dtypes, partial(_listed, self, data, size, 0), by_depth(depth, quick=quick)
                )
                yield CaseSet(
                    self.name, dtypes, partial(_listed, self, data, size, 1), by_depth(depth, quick=0)
                )


def _has_few_values(dtype: str) -> bool:
    return "8" in dtype or "16" in dtype


@cache
def _listed(function: Function, data: str, size: int, part: int) -> Sequence[Configuration]:
    """Part 0 has a long row for each setting, and part 1 the rest."""
    first = (size,) if size else _SHAPES[0]
    others = [(shape, PLAIN) for shape in _SHAPES[1:] if not size] + [(first, Variant(constants=(0,)))]
    return [
        function.configuration(shape, params=params, data=data, variant=variant)
        for shape, variant in (others if part else [(first, PLAIN)])
        for params in function._settings
    ]


def scaled(draw: Draw, lowest: float = 0.5, *, is_positive: bool = False) -> Array:
    """Ordinary floats from `lowest` to 16 times that."""
    values = ordinary.floats(draw, lowest)
    return np.abs(values) if is_positive else values


def often_special(draw: Draw) -> Array:
    """For a test of what kind a float is."""
    kinds = np.array([np.nan, np.inf, -np.inf, 1], numpy_dtype(draw.dtype))
    return np.where(
        draw.noise(1) % 4 > 0, kinds[(draw.index + draw.noise(2) % 2 * 2) % 4], awkward.special(draw)
    )


def often_zero(draw: Draw) -> Array:
    """So that even unsigned signs differ."""
    values = ordinary.plain(draw)
    return np.where((draw.index == 1) | (draw.noise(1) % 4 == 0), values.dtype.type(0), values)
