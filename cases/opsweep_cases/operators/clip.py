"""`clip`, whose two bounds are scalars that may each be left out."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from opsweep_cases.case import Params, Shape, Signature, Variant, require
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Operator, Recipe, Shapes, Values, alike, present_inputs
from opsweep_cases.dtypes import NUMBERS, Array
from opsweep_cases.kinds import by_name
from opsweep_cases.shapes import DISTINCT
from opsweep_cases.traits.general import Traits, present

_FLAGS = {"has_min": ("min is given", "min is left out"), "has_max": ("max is given", "max is left out")}


class _Clip(Operator):
    name = "clip"
    kind = "binary"
    edition = 2
    inputs = ("x", "min", "max")
    scalar_inputs = (1, 2)
    signatures = alike(NUMBERS, 3, 2, 1)
    parameters = (present_inputs(*inputs),)
    onnx = ("Clip",)
    attribute_inputs = Params(min="min", max="max")
    opsets = (11, 12)
    operand_phrases = ("x", "the first bound", "the second bound")
    flags = _FLAGS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(params["inputs"][0] == "x", "x may not be left out")
        require(not any(shapes[1:]), "the bounds are scalars")
        return shapes[0]

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        """Before it, the bounds were attributes."""
        return 11

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {kind: partial(_with_bounds, of_x) for kind, of_x in super().recipes(dtypes).items()}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | present(
            (f"has_{name}", True) for name in params["inputs"][1:]
        )

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        for bounds in (("min", "max"), ("min",), ("max",), ()):
            yield (shape, *[()] * len(bounds)), self.params(inputs=("x", *bounds))

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Each set of bounds: catches one that is taken for the other, and a wrong default."""
        for dtypes in self.signatures:
            yield CaseSet(self.name, dtypes, partial(_every_rank, len(dtypes)), by_depth(depth, quick=2))
        for count in (2, 3):
            yield CaseSet(self.name, ("float32",) * count, partial(_usual_bounds, count), edition=3)


@cache
def _usual_bounds(input_count: int) -> Sequence[Configuration]:
    """Engines match constant bounds to an activation, such as ReLU6."""
    bounds = [
        {"min": "0", "max": "6"},
        {"min": "0", "max": "1"},
        {"min": "-1", "max": "1"},
        {"min": "1", "max": "6"},
    ]
    bounds += [{"min": "0"}, {"min": "-1"}, {"max": "0"}, {"max": "6"}]
    return [
        _CLIP.configuration(
            (8, 33),
            *[()] * len(own),
            params=_CLIP.params(inputs=("x", *own)),
            variant=Variant(constants=tuple(range(1, input_count))),
            literals=tuple((at, (each,)) for at, each in enumerate(own.values(), 1)),
        )
        for own in bounds
        if len(own) + 1 == input_count
    ]


@cache
def _every_rank(input_count: int) -> Sequence[Configuration]:
    tries = (each for rank in range(6) for each in _CLIP.tries_on(DISTINCT[len(DISTINCT) - rank :]))
    return [
        _CLIP.configuration(*shapes, params=params) for shapes, params in tries if len(shapes) == input_count
    ]


def _with_bounds(of_x: Recipe, draw: Draw) -> Array:
    """The bounds lie on either side of the middle of ordinary data, half as far out."""
    if draw.operand == 0:
        return of_x(draw)
    values, middle = ordinary.plain(draw), ordinary.middle_of(draw.dtype)
    side = 1 if draw.source.configurations[0].params["inputs"][draw.operand] == "max" else -1
    return (middle + side * np.abs(values.astype(np.float64) - middle) / 2).astype(values.dtype)


_CLIP = _Clip()
BY_NAME = by_name(_CLIP)
