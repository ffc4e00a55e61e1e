"""`range`. The values of its inputs settle the output's shape, so its params spell them."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cache
from itertools import product
from math import ceil, prod
from zlib import crc32

import numpy as np

from opsweep_cases.case import NO_PARAMS, Params, Shape, Signature, require
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.kinds import by_name
from opsweep_cases.listing import Listing, Try
from opsweep_cases.parameters import Float, float32
from opsweep_cases.traits.general import Traits, present

_NAMES = ("start", "limit", "delta")


class _Range(Listing):
    name = "range"
    kind = "movement"
    inputs = _NAMES
    scalar_inputs = (0, 1, 2)
    signatures = alike(("int16", "int32", "int64", "float32", "float64"), 3)
    parameters = tuple(map(Float, _NAMES))
    onnx = ("Range",)
    operand_phrases = ("the start", "the limit", "the step")
    flags = Params(descends=("delta is negative", "delta is positive"))
    other_counts = (4, 300)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        start, limit, delta = (Fraction(params[name]) for name in _NAMES)
        require(not any(shapes) and delta, "the inputs are scalars, and delta is not 0")
        steps = (limit - start) / delta
        is_settled = steps.denominator == 1 or abs(steps - round(steps)) > abs(steps) / 2**20
        require(is_settled, "the number of steps is too near a whole number for float32 to tell")
        return (max(ceil(steps), 0),)

    def check_dtypes(self, dtypes: Signature, params: Values) -> None:
        if dtypes[0] not in FLOATS:
            largest = np.iinfo(dtypes[0]).max // 2
            fit = (each % 1 == 0 and abs(each) <= largest for each in params.values())
            require(all(fit), f"in {dtypes[0]}, each is a whole number of at most {largest} in magnitude")

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        require(False, "start, limit and delta spell the values of range's inputs")

    def onnx_values(self, params: Values) -> Values:
        return NO_PARAMS

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {"ordinary": _from_params}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | present([("descends", params["delta"] < 0)])

    def _try(self, start: float, count: float, delta: float) -> Try:
        values = map(float32, (start, start + count * delta, delta))
        return ((),) * 3, self.params(**dict(zip(_NAMES, values, strict=True)))

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        [count], delta = self.output_shape(shapes, params), params["delta"]
        for start, own in product((0, params["start"]), (1, 2, 5, 9, count)):
            yield from (self._try(start, min(own, count), step) for step in (np.sign(delta), delta))

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        yield self._try(
            crc32(repr(shape).encode()) % 9973, min(prod(shape), 5000), 1 if len(shape) % 2 else -2
        )

    def patterns(self) -> Iterator[Try]:
        for start, delta, count, short in product(
            (0, 1, -3, 100), (1, -1, 2, -3, 7), (-2, 0, 1, 2, 5, 17), (0, 1)
        ):
            yield self._try(start, count - short / abs(delta), delta)

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a count that is floored, and arithmetic in too narrow a type."""
        yield from super().case_sets(depth)
        for dtypes in self.signatures[1:]:
            yield CaseSet(
                self.name, dtypes, _fractions if dtypes[0] in FLOATS else _far_out, by_depth(depth, quick=2)
            )


def _from_params(draw: Draw) -> Array:
    return np.array([own.params[_NAMES[draw.operand]] for own, _ in draw.tensors()], draw.dtype)


def _listed(tries: Iterator[Try]) -> list[Configuration]:
    return [_RANGE.configuration(*shapes, params=params) for shapes, params in _RANGE.valid(tries)]


@cache
def _fractions() -> list[Configuration]:
    return _listed(_RANGE._try(*each) for each in product((0, -1.5, 0.3), (3, 4.5, 33.25), (0.5, -0.25, 0.1)))


@cache
def _far_out() -> list[Configuration]:
    return _listed(_RANGE._try(*each) for each in product((2**24, -(2**25), 2**28), (32, 64), (1, 3, -5)))


_RANGE = _Range()
BY_NAME = by_name(_RANGE)
