"""`quantized_add` and `quantized_mul`: dequantise both inputs, compute, and quantise the result."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from opsweep_cases.case import NO_PARAMS, Case, Params, Shape, Signature, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import OnnxGraph, Operator, Shapes, Values, alike
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Float, Integer, float32
from opsweep_cases.shapes import Pair, broadcast_shape, main_patterns, pairs_of_rank
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.of_shapes import operand_traits

_SIDES = ("a", "b", "y")
# Of a and b. Those of real models are near each other.
_INPUT_SCALES = ((0.02, 0.03), (1, 1), (0.5, 0.125), (0.0039215689, 0.047), (1, 0.001), (0.00001, 3))
# The output's scale, as a multiple of the one that just holds every result.
_OUTPUT_FACTORS = (1, 0.37, 0.03, 4, 300, 2**-10, 5e-7)


class _Requantized(Operator):
    kind = "types"
    inputs = ("a", "b")
    signatures = alike(("int8", "uint8"), 2)
    parameters = tuple(
        each
        for side in _SIDES
        for each in (Float(f"{side}_scale", default=1.0), Integer(f"{side}_zero_point", default=0))
    )
    onnx = ("DequantizeLinear", "QuantizeLinear")
    operand_phrases = ("a", "b", "")
    has_shape_map = True
    numbers = Params(
        gain_bits="log2 of the gain from an input to the output",
        scale_gap_bits="log2 of the ratio of the inputs' scales",
    )

    def __init__(self, name: str, node_type: str) -> None:
        self.name, self._node_type = name, node_type

    def _step(self, a_scale: float, b_scale: float) -> float:
        """By how much a step of an input moves the result."""
        return max(a_scale, b_scale) if self._node_type == "Add" else a_scale * b_scale

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(
            all(1e-18 < params[f"{side}_scale"] < 1e18 for side in _SIDES), "a scale is from 1e-18 to 1e18"
        )
        return broadcast_shape(shapes)

    def check_dtypes(self, dtypes: Signature, params: Values) -> None:
        info = np.iinfo(dtypes[0])
        fit = (info.min <= params[f"{side}_zero_point"] <= info.max for side in _SIDES)
        require(all(fit), f"a zero point is from {info.min} to {info.max}")

    def onnx_values(self, params: Values) -> Values:
        return NO_PARAMS

    def write_onnx(self, graph: OnnxGraph, case: Case, inputs: Sequence[str]) -> str:
        def converted(node_type: str, name: str, side: str) -> str:
            scale = graph.constant(np.array(case.params[f"{side}_scale"], np.float32))
            zero_point = graph.constant(np.array(case.params[f"{side}_zero_point"], case.dtypes[0]))
            return graph.node(node_type, [name, scale, zero_point])[0]

        reals = [
            converted("DequantizeLinear", name, side) for name, side in zip(inputs, _SIDES, strict=False)
        ]
        return converted("QuantizeLinear", graph.node(self._node_type, reals)[0], "y")

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        a, b, y = (params[f"{side}_scale"] for side in _SIDES)
        bits = {"gain_bits": np.log2(self._step(a, b) / y), "scale_gap_bits": abs(np.log2(a / b))}
        return operand_traits(shapes) | {name: max(int(each), 0) for name, each in bits.items()}

    def _params(self, scales: Sequence[float], factor: float, zero_points: Sequence[int]) -> Params:
        holds_all = self._step(*scales) * (2 if self._node_type == "Add" else 128)
        values = zip(map(float32, (*scales, float(f"{holds_all * factor:.3g}"))), zero_points, strict=True)
        return Params(
            zip((each.name for each in self.parameters), (n for own in values for n in own), strict=True)
        )

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        for other in dict.fromkeys((shape, shape[-1:], ())):
            yield (shape, other), self._params(_INPUT_SCALES[0], 1.7, (61, 70, 65))

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a wrong broadcast, the other input's zero point or scale, and a multiplier's overflow."""
        for dtypes in self.signatures:
            yield CaseSet(
                self.name, dtypes, partial(_every_scale, self, dtypes[0]), by_depth(depth, quick=24)
            )
            count = by_depth(depth, quick=12, standard=600, full=ALL)
            yield CaseSet(self.name, dtypes, partial(_every_pair, self, dtypes[0]), count)


def _zero_points(dtype: str) -> list[tuple[int, ...]]:
    shift = 128 * (dtype == "uint8")
    return [tuple(n + shift for n in own) for own in ((0, 0, 0), (-3, 10, 7), (-128, 127, -128))]


def _listed(operator: _Requantized, recipes: Sequence[tuple[Pair, Params]]) -> Sequence[Configuration]:
    return LazyConfigurations(recipes, lambda each: operator.configuration(*each[0], params=each[1]))


@cache
def _every_scale(operator: _Requantized, dtype: str) -> Sequence[Configuration]:
    settings = product(_INPUT_SCALES, _OUTPUT_FACTORS, _zero_points(dtype))
    pairs = (((3, 67), (3, 67)), ((67,), (1,)), ((16, 1), (1, 17)))
    return _listed(operator, list(product(pairs, (operator._params(*each) for each in settings))))


@cache
def _every_pair(operator: _Requantized, dtype: str) -> Sequence[Configuration]:
    pairs = [*(pair for rank in range(6) for pair in pairs_of_rank(rank)), *main_patterns(3, 33)]
    params = operator._params(_INPUT_SCALES[0], 0.8, _zero_points(dtype)[1])
    return _listed(operator, [(pair, params) for pair in pairs])


BY_NAME = by_name(_Requantized("quantized_add", "Add"), _Requantized("quantized_mul", "Mul"))
