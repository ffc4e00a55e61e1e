"""What the definitions of the operators that broadcast have in common."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from opsweep_cases.case import NO_PARAMS, Params, Shape, Signature, Variant
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward
from opsweep_cases.definition import Operator, Recipe, Shapes, Values
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.shapes import Pair, broadcast_shape
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.of_shapes import operand_traits

IN_PLACE: Collection[str] = (*Operator.variants, "alias")


class Broadcasting(Operator):
    """The families give it pairs of shapes."""

    edition = FIRST_EDITION
    inputs: Sequence[str] = ("a", "b")
    operand_phrases: Sequence[str] = ("a", "b", "c")
    main_input = -1
    has_shape_map = True
    # Beside special values and integer edges, the kinds of data that can show a fault in it.
    telling_data: Sequence[str] = ()

    @cached_property
    def usual_signatures(self) -> Sequence[Signature]:
        return [each for each in self.signatures if each not in self.onnx_signatures]

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        return broadcast_shape(shapes)

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        ties = {"ties": awkward.ties} if dtypes[self.main_input] in FLOATS else {}
        return super().recipes(dtypes) | ties

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        operands = shapes[self.first_operand :] + shapes[: self.first_operand]
        return operand_traits(operands) | self._word_traits(params)

    def plain_params(self, dtypes: Signature) -> Params:
        """For the families that vary only shapes."""
        return NO_PARAMS

    def taken(self, recipes: Iterable[tuple[Pair, Variant]]) -> list[tuple[Pair, Variant]]:
        """Those that suit it, of pairs that broadcast."""
        return list(recipes)

    def on_pair(self, pair: Pair, params: Params, data: str, variant: Variant) -> Configuration:
        """The variant numbers the pair's inputs 0 and 1."""
        spelt = self.spell_params(params) if params else ()
        return Configuration(*pair, data=data, variant=variant, params=params, spelt=spelt)
