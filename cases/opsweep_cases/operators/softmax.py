"""`softmax`, `log_softmax` and `hardmax`. Before opset 13, each took its axis and all after it as one."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from opsweep_cases.axes import AXIS_FLAGS, AXIS_NUMBERS, axis_traits, checked_axis, without_other_axes
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.case_set import CaseSet
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.rows import Rows
from opsweep_cases.definition import OnnxNode, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype
from opsweep_cases.kinds import by_name
from opsweep_cases.listing import Listing, Try
from opsweep_cases.operators.reduce import small_shapes
from opsweep_cases.parameters import Integer
from opsweep_cases.row_cases import DATA_WORDS, row_case_sets
from opsweep_cases.traits.general import Traits, present

_ONE_AXIS = 13  # the first opset in which it works along one axis
_OPSETS = (9, 11, _ONE_AXIS)


def row_axes(rank: int, params: Values) -> Sequence[int]:
    axis = params["axis"] % rank
    return range(axis, axis + 1 if params["opset"] == _ONE_AXIS else rank)


_ROWS = Rows(lambda configuration: row_axes(len(configuration.shapes[0]), configuration.params))


class _Softmax(Listing):
    kind = "normalisation"
    signatures = alike(FLOATS, 1)
    parameters = (Integer("axis", default=-1), Integer("opset", default=_ONE_AXIS))
    flags = AXIS_FLAGS | {"flattens": ("a row spans several axes", "a row lies along one axis")}
    numbers = AXIS_NUMBERS
    data_words = DATA_WORDS | {"gaps": "values far apart", "masks": "rows with minus infinity"}
    main_counts, other_counts = (24, 1000), (2, 60)

    def __init__(self, name: str, node_type: str, **recipes: Recipe) -> None:
        self.name, self.onnx, self._recipes = name, (node_type,), recipes

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        checked_axis(params["axis"], len(shapes[0]))
        require(params["opset"] in _OPSETS, "opset is 9, 11 or 13, and 13 stands for any later one too")
        require(params["opset"] > 9 or params["axis"] >= 0, "before opset 11, the axis may not be negative")
        return shapes[0]

    def own_opset(self, params: Values) -> int:
        return 0 if params["opset"] == _ONE_AXIS else params["opset"]

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return params["opset"]

    def onnx_values(self, params: Values) -> Values:
        default = -1 if params["opset"] == _ONE_AXIS else 1
        return {} if params["axis"] == default else {"axis": params["axis"]}

    def read_onnx(self, node: OnnxNode) -> Params:
        opset = max(each for each in _OPSETS if each <= max(node.opset, _OPSETS[0]))
        return Params(super().read_onnx(node), opset=opset)

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {"special": awkward.special, "masks": _masked, **self._recipes}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        own = present([("flattens", len(row_axes(len(shapes[0]), params)) > 1)])
        return super().traits(shapes, params) | axis_traits(shapes[0], params["axis"]) | own

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        for shape, axis in without_other_axes(shapes[0], params["axis"]):
            yield (shape,), Params({**params, "axis": axis})
        yield from super().simpler(shapes, params)

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        return (((shape,), self.params(axis=axis)) for axis in (-1, *range(len(shape) - 1)) if shape)

    def patterns(self) -> Iterator[Try]:
        for shape in small_shapes():
            for axis in range(-len(shape), len(shape)):
                yield from (((shape,), self.params(axis=axis, opset=opset)) for opset in _OPSETS)

    def _along(self, axis: int) -> Sequence[Params]:
        return [self.params(axis=axis)]

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a wrong axis or meaning, a lost end of a row, and an exponential without a shift."""
        yield from super().case_sets(depth)
        for dtypes in self.signatures:
            yield from row_case_sets(self, self._along, dtypes, depth, quick=12, others=90)


def _close(draw: Draw, offsets: Sequence[float] = (0, 0), spread: float = 0.25) -> Array:
    """Each term counts in its row's sum. A case has one of the two offsets."""
    values = ordinary.floats(draw).astype(np.float64) * spread + np.where(draw.case_noise(1) & 1, *offsets)
    return values.astype(numpy_dtype(draw.dtype))


def _masked(draw: Draw) -> Array:
    """As attention has them. No row is masked whole, but by chance."""
    values = _close(draw)
    return np.where(draw.noise(1) % 3 == 0, values.dtype.type(-np.inf), values)


_SMOOTH: dict[str, Recipe] = {
    "ordinary": _close,
    "offsets": partial(_close, offsets=(200, -200), spread=1),
    "gaps": partial(_close, spread=30),
}
BY_NAME = by_name(
    _Softmax("softmax", "Softmax", **_SMOOTH),
    _Softmax("log_softmax", "LogSoftmax", **_SMOOTH),
    _Softmax(
        "hardmax",
        "Hardmax",
        ordinary=partial(_ROWS.winners, is_least=False),
        ties=partial(_ROWS.winners, is_least=False, ties=True),
    ),
)
