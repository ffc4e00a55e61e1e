"""`where`: a condition chooses between two branches, and all three broadcast."""

from math import prod
from zlib import crc32

from opsweep_cases.broadcasting import IN_PLACE, Broadcasting
from opsweep_cases.case import PLAIN, Params, Signature, Variant
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import FIRST_DTYPES, LATER_INTEGERS
from opsweep_cases.kinds import by_name
from opsweep_cases.shapes import Pair


class _Where(Broadcasting):
    name = "where"
    kind = "binary"
    inputs = ("condition", "a", "b")
    selectors = (0,)
    signatures = tuple(("bool", dtype, dtype) for dtype in (*FIRST_DTYPES, *LATER_INTEGERS))
    variants = IN_PLACE
    onnx = ("Where",)
    opsets = (9,)
    operand_phrases = ("a", "b", "the condition")
    first_operand = 1
    has_shape_map = False

    def spell_dtypes(self, dtypes: Signature) -> str:
        return super().spell_dtypes(dtypes[1:])

    def read_dtypes(self, names: Signature, input_count: int) -> Signature:
        return ("bool", *names * 2) if len(names) == 1 else names

    def on_pair(self, pair: Pair, params: Params, data: str, variant: Variant) -> Configuration:
        """The condition is like one of the branches, but not a lone element if that would hide the other."""
        choices = [side for side in (0, 1) if prod(pair[side]) != 1] or [0, 1]
        side = choices[crc32(repr(pair).encode()) % len(choices)]
        if variant is not PLAIN:
            variant = Variant(
                layouts=variant.layouts[side : side + 1] + variant.layouts,
                constants=(0,) * (len(variant.constants) == 2)
                + tuple(number + 1 for number in variant.constants),
                alias=None if variant.alias is None else variant.alias + 1,
                after=variant.after[side : side + 1] + variant.after,
                opset=variant.opset,
            )
        return Configuration(pair[side], *pair, data=data, variant=variant)


BY_NAME = by_name(_Where())
