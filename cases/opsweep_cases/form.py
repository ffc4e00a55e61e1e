"""A case less its operator and dtypes. One form serves many cases, so its facts are worked out once."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from math import prod
from typing import Any

from opsweep_cases.case import NO_PARAMS, PLAIN, Case, Shape, Variant, new_case
from opsweep_cases.ids import spell_details, spell_dtypes, spell_shapes


class Form:
    __slots__ = ("data", "elements", "params", "rank", "shapes", "text", "variant")

    def __init__(
        self,
        *shapes: Shape,
        params: Mapping[str, Any] = NO_PARAMS,
        data: str = "ordinary",
        variant: Variant = PLAIN,
    ) -> None:
        self.shapes = shapes
        self.params = params
        self.data = data
        self.variant = variant
        self.text, self.rank, self.elements = _facts_of(shapes)
        if params or data != "ordinary" or variant is not PLAIN:
            self.text += spell_details(params, data, variant)
        if len(shapes) == 1:
            self.rank = _highest_rank(shapes[0], params)


# Each style of operator has its own forms of the same pairs.
@lru_cache(maxsize=3 << 14)
def _facts_of(shapes: tuple[Shape, ...]) -> tuple[str, int, int]:
    """Their spelling, their highest rank, and a number of elements that no input or output exceeds."""
    elements = prod(map(max, zip_longest((), *map(reversed, shapes), fillvalue=1)))
    return spell_shapes(shapes), max(map(len, shapes)), elements


def _highest_rank(sliced: Shape, params: Mapping[str, Any]) -> int:
    rank = highest = len(sliced)
    for step in params.get("steps", (params,)):
        if "begin" in step:
            masks = zip(step["ellipsis_mask"], step["new_axis_mask"], step["shrink_axis_mask"], strict=True)
            rank += sum([new or -shrink for ellipsis, new, shrink in masks if not ellipsis])
            highest = max(highest, rank)
    return highest


def make_cases(op: str, dtypes: tuple[str, ...], forms: Sequence[Form]) -> list[Case]:
    prefix = f"{op}/{spell_dtypes(op, dtypes)}/"
    return [
        new_case(prefix + form.text, op, form.shapes, dtypes, form.params, form.data, form.variant)
        for form in forms
    ]
