"""Two inputs that broadcast as in NumPy: arithmetic, comparisons and bitwise operators."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from opsweep_cases.broadcasting import IN_PLACE, Broadcasting
from opsweep_cases.case import PLAIN, Case, Params, Signature, Variant, require
from opsweep_cases.case_set import CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, operands
from opsweep_cases.data.ordinary import plain
from opsweep_cases.definition import OnnxGraph, Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import (
    FIRST_INTEGERS,
    FIRST_NUMBERS,
    FLOATS,
    INTEGERS,
    LATER_INTEGERS,
    Array,
)
from opsweep_cases.kinds import by_name
from opsweep_cases.shapes import main_patterns, shapes_within
from opsweep_cases.traits.general import Traits, present

NEAR = ("near",)
_NUMBERS, _INTEGERS = (*FIRST_NUMBERS, *LATER_INTEGERS), (*FIRST_INTEGERS, *LATER_INTEGERS)
_LATER = 3  # the edition of the first operators' own case sets


class Binary(Broadcasting):
    kind = "binary"
    main_input = 0
    variants = IN_PLACE

    def __init__(
        self,
        name: str,
        *onnx: str,
        dtypes: Sequence[str] = _NUMBERS,
        opsets: Sequence[int] = (),
        ordinary: Recipe = plain,
        telling_data: Sequence[str] = (),
        phrases: Sequence[str] = Broadcasting.operand_phrases,
    ) -> None:
        self.name, self.onnx, self.signatures = name, onnx, alike(dtypes, 2)
        self.opsets = opsets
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


class Division(Binary):
    data_words = Params(undefined="divisions that are undefined")

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        recipes = super().recipes(dtypes)
        return (
            recipes | {"edges": operands.divisible_edges, awkward.UNDEFINED: operands.undefined}
            if "edges" in recipes
            else recipes
        )

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a process that dies of a division by 0, or of the lowest integer by -1."""
        for dtypes in (each for each in self.signatures if each[0] in INTEGERS):
            for constants in ((), (1,), (0, 1)):
                count = by_depth(depth, quick=0 if constants else 2)
                yield CaseSet(self.name, dtypes, partial(_undefined_pairs, constants), count, edition=_LATER)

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


@cache
def _undefined_pairs(constants: tuple[int, ...]) -> Sequence[Configuration]:
    pairs = [((2,), ()), ((2,), (2,)), ((67,), (67,)), *main_patterns(3, 17)[1:]]
    variant = Variant(constants=constants) if constants else PLAIN
    return [Configuration(*pair, data=awkward.UNDEFINED, variant=variant) for pair in pairs]


class Variadic(Binary):
    """ONNX lets it have one input or more. The families that go by pairs give it two."""

    inputs = ("a", "b", "c")
    flags = Params(third_input=("there are three inputs", "there are fewer than three inputs"))

    def __init__(self, name: str, *onnx: str, **details: Any) -> None:
        super().__init__(name, *onnx, **details)
        self.onnx_signatures = alike([dtypes[0] for dtypes in self.signatures], 1, 3)
        self.signatures = (*self.signatures, *self.onnx_signatures)

    def dtype_traits(self, dtypes: Signature) -> Traits:
        return super().dtype_traits(dtypes) | present([("third_input", len(dtypes) == len(self.inputs))])

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return super().recipes(dtypes) | ({"ordinary": plain} if dtypes in self.onnx_signatures else {})

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a lone input that is not passed on, and a third that is dropped or not broadcast."""
        for dtypes in self.onnx_signatures:
            main = dtypes[0] == "float32"
            count = by_depth(depth, quick=(24 if dtypes[1:] else 4) * main, standard=600 if main else 20)
            yield CaseSet(self.name, dtypes, partial(_of_any_count, len(dtypes)), count, edition=_LATER)


@cache
def _of_any_count(count: int) -> Sequence[Configuration]:
    shapes = [*shapes_within((3, 2, 17), 3)] if count > 1 else [(), (0,), (1,), (67,), (2, 3, 4)]
    variants = (PLAIN, Variant(constants=tuple(range(count))[-2:]))
    return LazyConfigurations(
        list(product(variants, product(shapes, repeat=count))),
        lambda each: Configuration(*each[1], variant=each[0]),
    )


class _Power(Binary):
    """The exponent may have another dtype. Its values are then ones that the base's type holds too."""

    since = Params(bfloat16=15)  # as an exponent
    onnx_signatures = (
        *product(("float32", "float64"), ("int32", "int64")),
        *(("float16", "float32"), ("float32", "float64"), ("float64", "float32"), ("float32", "uint8")),
        *(("int32", "float32"), ("int64", "float32"), ("int32", "int64"), ("int64", "int32")),
    )

    def __init__(self, name: str, *onnx: str, **details: Any) -> None:
        super().__init__(name, *onnx, **details)
        self.signatures = (*self.signatures, *alike(("int32", "int64"), 2), *self.onnx_signatures)

    def was_released_with(self, dtypes: Signature) -> bool:
        return dtypes[0] == dtypes[1] in FLOATS

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        if self.was_released_with(dtypes):
            return super().recipes(dtypes)
        return {"ordinary": operands.small_power} | (
            {"edges": operands.large_power} if dtypes[0] in INTEGERS else {}
        )

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        is_signed = 1 in given and given[1].dtype.kind == "i"
        require(not is_signed or (given[1] >= 0).all(), "an id spells no negative integer as an exponent")

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches an exponent that is read in the base's type, and a power of integers that loses digits."""
        for dtypes in self.onnx_signatures:
            for data in self.recipes(dtypes):
                yield CaseSet(self.name, dtypes, partial(_usual_pairs, data), by_depth(depth, quick=2))


@cache
def _usual_pairs(data: str) -> Sequence[Configuration]:
    pairs = [*main_patterns(3, 17), *(((length,), ()) for length in range(33, 41))]
    return [
        Configuration(*pair, data=data, variant=each)
        for each in (PLAIN, Variant(constants=(1,)))
        for pair in pairs
    ]


_ARITHMETIC, _EXTREMA = (9, 13), (9, 12)
DIVISION_PHRASES = ("the dividend", "the divisor", "")

BY_NAME = by_name(
    Binary("add", "Add", opsets=_ARITHMETIC),
    Binary("sub", "Sub", opsets=_ARITHMETIC, telling_data=NEAR),
    Binary("mul", "Mul", opsets=_ARITHMETIC, telling_data=("ties",)),
    _SquaredDifference("squared_diff", "Sub", "Mul", telling_data=NEAR),
    Division(
        "div",
        "Div",
        opsets=_ARITHMETIC,
        ordinary=operands.divisible,
        telling_data=NEAR,
        phrases=DIVISION_PHRASES,
    ),
    _Power(
        "pow",
        "Pow",
        dtypes=FLOATS,
        opsets=(9, 12, 13),
        ordinary=operands.power,
        phrases=("the base", "the exponent", ""),
    ),
    Variadic("min", "Min", opsets=_EXTREMA, ordinary=operands.ordered, telling_data=NEAR),
    Variadic("max", "Max", opsets=_EXTREMA, ordinary=operands.ordered, telling_data=NEAR),
    Comparison("greater", "Greater", opsets=(9,), ordinary=operands.ordered, telling_data=NEAR),
    Comparison("less", "Less", opsets=(9,), ordinary=operands.ordered, telling_data=NEAR),
    Comparison(
        "equal",
        "Equal",
        dtypes=("bool", *_NUMBERS),
        opsets=(9, 11, 19),
        ordinary=operands.matching,
        telling_data=NEAR,
    ),
    Binary("bitwise_and", "BitwiseAnd", dtypes=_INTEGERS),
    Binary("bitwise_or", "BitwiseOr", dtypes=_INTEGERS),
    Binary("bitwise_xor", "BitwiseXor", dtypes=_INTEGERS),
)
