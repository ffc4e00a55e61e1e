"""A case less its operator and dtypes. Many cases share one, so its facts are worked out once."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from math import prod
from typing import Any

from opsweep_cases.case import NO_PARAMS, PLAIN, Literals, Shape, Variant
from opsweep_cases.ids import spell_details, spell_shapes


class Configuration:
    """Unless its shapes just broadcast and it has no params, `Operator.configuration` makes it."""

    __slots__ = ("data", "elements", "literals", "params", "rank", "shapes", "shared", "text", "variant")

    def __init__(
        self,
        *shapes: Shape,
        data: str = "ordinary",
        variant: Variant = PLAIN,
        literals: Literals = (),
        params: Mapping[str, Any] = NO_PARAMS,
        spelt: Sequence[str] = (),
        shared: tuple[str, ...] = (),
        results: Sequence[Shape] = (),
    ) -> None:
        """`spelt` has the params as segments of an id, and `shared` those that a whole batch must share."""
        self.shapes = shapes
        self.params = params
        self.data = data
        self.variant = variant
        self.literals = literals
        self.shared = shared
        # The highest rank, and a number of elements that no tensor exceeds.
        self.text, self.rank, self.elements = facts_of(shapes)
        if results:
            self.rank = max(self.rank, *map(len, results))
            self.elements = max(prod(filter(None, shape)) for shape in (*shapes, *results))
        if spelt or literals or data != "ordinary" or variant is not PLAIN:
            self.text += spell_details(spelt, literals, data, variant)


# Each style of operator has its own configurations of the same pairs.
@lru_cache(maxsize=1 << 17)
def facts_of(shapes: tuple[Shape, ...]) -> tuple[str, int, int]:
    """Their spelling, and the rank and the size to which they broadcast, with 1 for each 0."""
    elements = prod(map(max, zip_longest((), *map(reversed, shapes), fillvalue=1)))
    return spell_shapes(shapes), max(map(len, shapes)), elements
