"""`chain`: two arithmetic operators in a row, or two slices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from opsweep_cases.case import NO_PARAMS, Case, Params, Shape, Signature, require
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.ordinary import floats, plain
from opsweep_cases.definition import Operator, Recipe, Shapes, Step, Values, alike
from opsweep_cases.dtypes import FIRST_DTYPES, FIRST_NUMBERS, FLOATS, Array
from opsweep_cases.ids import read_word
from opsweep_cases.kinds import by_name
from opsweep_cases.operators.slice import SLICE
from opsweep_cases.shapes import broadcast_shape
from opsweep_cases.slices import read_positions
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.of_shapes import operand_traits, size_traits
from opsweep_cases.traits.of_slices import slice_traits

INTEGER_CHAIN_OPS = ("add", "sub", "mul", "min", "max")
FLOAT_CHAIN_OPS = (*INTEGER_CHAIN_OPS, "div", "pow")

_WORDS = {"first_step": "the first step", "second_step": "the second step"}
_FLAGS = {"two_slices": ("the steps are slices", "the steps are arithmetic")}


def _slice_count(params: Values) -> int:
    return sum(step["op"] == SLICE.name for step in params["steps"])


class _Chain(Operator):
    name = "chain"
    kind = "graphs"
    edition = FIRST_EDITION
    inputs = operand_phrases = ("a", "b", "c")
    signatures = alike(FIRST_NUMBERS, 3) + alike(FIRST_DTYPES, 1)
    is_composite = True
    flags, words = _FLAGS, _WORDS

    def spell_params(self, params: Values) -> Sequence[str]:
        return [
            SLICE.spell_params(step)[0] if step["op"] == SLICE.name else step["op"]
            for step in params["steps"]
        ]

    def read_params(self, unnamed: Sequence[str], named: Mapping[str, str]) -> Params:
        require(len(unnamed) == 2, "a chain needs two steps, as in chain/float32/2x3,scalar,scalar/pow/mul")
        return Params(steps=tuple(map(_read_step, unnamed)))

    def input_names(self, dtypes: Signature, params: Values) -> Sequence[str]:
        return (SLICE if len(dtypes) == 1 else self).inputs

    def result_shapes(self, shapes: Shapes, params: Values) -> Sequence[Shape]:
        if not (slices := _slice_count(params)):
            require(len(shapes) == 3, "two arithmetic steps take three inputs")
            output = broadcast_shape(shapes)
            return broadcast_shape(shapes[:2]), output
        require(slices == 2 and len(shapes) == 1, "a slice chains only with a slice, on one input")
        first, second = params["steps"]
        middle = SLICE.output_shape(shapes, first)
        return middle, SLICE.output_shape((middle,), second)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        return self.result_shapes(shapes, params)[-1]

    def check_dtypes(self, dtypes: Signature, params: Values) -> None:
        on_integers = all(step["op"] in (*INTEGER_CHAIN_OPS, SLICE.name) for step in params["steps"])
        require(on_integers or dtypes[0] in FLOATS, f"integers chain only {', '.join(INTEGER_CHAIN_OPS)}")

    def steps(self, case: Case) -> Sequence[Step]:
        middle, _ = self.result_shapes(case.shapes, case.params)
        shapes = (*case.shapes, middle)
        sources = ((0,), (1,)) if _slice_count(case.params) else ((0, 1), (3, 2))
        return [
            Step(
                replace(
                    case,
                    op=step["op"],
                    shapes=tuple(shapes[at] for at in own),
                    dtypes=case.dtypes[: len(own)],
                    params=step if step["op"] == SLICE.name else NO_PARAMS,
                ),
                own,
            )
            for step, own in zip(case.params["steps"], sources, strict=True)
        ]

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {"ordinary": _ordinary} if dtypes[0] in FLOATS else super().recipes(dtypes)

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        words: Traits = dict(zip(_WORDS, (step["op"] for step in params["steps"]), strict=True))
        if not _slice_count(params):
            return operand_traits(shapes) | words
        earlier, middle = slice_traits(shapes[0], params["steps"][0])
        traits, output = slice_traits(middle, params["steps"][1])
        traits |= {name: max(int(value), int(traits.get(name, 0))) for name, value in earlier.items()}
        return traits | size_traits(shapes, output) | {"two_slices": True} | words


def slices_of(case: Case) -> Sequence[Values]:
    """The params of each slice that a case takes in turn, if it takes any."""
    if case.op == _Chain.name:
        return case.params["steps"] if _slice_count(case.params) else ()
    return (case.params,) if case.op == SLICE.name else ()


def _read_step(text: str) -> Params:
    if ":" in text:
        return Params(op=SLICE.name, **read_positions(text))
    return Params(op=read_word("step", text, FLOAT_CHAIN_OPS))


def _ordinary(draw: Draw) -> Array:
    """Like pow's data in the cases that have a pow."""

    def exponent_operand(params: Values) -> int:
        ops = [step["op"] for step in params["steps"]]
        return ops.index("pow") + 1 if "pow" in ops else -1

    values, exponent = plain(draw), draw.by_case(exponent_operand)
    values = np.where(draw.operand < exponent, np.abs(values), values)
    return np.where(draw.operand == exponent, floats(draw, lowest=0.25), values)


BY_NAME = by_name(_Chain())
