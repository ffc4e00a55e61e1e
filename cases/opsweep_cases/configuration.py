"""A case less its operator and dtypes. Many cases share one, so its facts are worked out once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, zip_longest
from math import prod
from typing import Any

from opsweep_cases.case import NO_PARAMS, PLAIN, Case, Shape, Variant
from opsweep_cases.ids import spell_details, spell_positions, spell_shapes
from opsweep_cases.slices import Position, rows_of, slice_params


class Configuration:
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
            changes = [
                _rank_change(rows_of(step)) for step in params.get("steps", (params,)) if "begin" in step
            ]
            self.rank = max(accumulate(changes, initial=self.rank))


def configuration_of(case: Case) -> Configuration:
    return Configuration(*case.shapes, params=case.params, data=case.data, variant=case.variant)


class SliceConfiguration(Configuration):
    """Holds a slice's positions, which take a fraction of the time and memory that its params do."""

    __slots__ = ("_positions",)

    def __init__(
        self, shape: Shape, positions: Sequence[Position], *, data: str = "ordinary", variant: Variant = PLAIN
    ) -> None:
        self.shapes = (shape,)
        self._positions = positions
        self.data = data
        self.variant = variant
        text, rank, self.elements = _facts_of(self.shapes)
        self.text = f"{text}/{spell_positions(positions)}"
        if data != "ordinary" or variant is not PLAIN:
            self.text += spell_details(NO_PARAMS, data, variant)
        self.rank = rank + max(_rank_change(positions), 0)

    @property
    def params(self) -> Mapping[str, Any]:  # type: ignore[override]
        return slice_params(self._positions)

    def varied(self, variant: Variant) -> "SliceConfiguration":
        return SliceConfiguration(self.shapes[0], self._positions, data=self.data, variant=variant)


# Each style of operator has its own configurations of the same pairs.
@lru_cache(maxsize=1 << 17)
def _facts_of(shapes: tuple[Shape, ...]) -> tuple[str, int, int]:
    """Their spelling, their highest rank, and a number of elements that no input or output exceeds."""
    elements = prod(map(max, zip_longest((), *map(reversed, shapes), fillvalue=1)))
    return spell_shapes(shapes), max(map(len, shapes)), elements


def _rank_change(positions: Iterable[tuple[int, ...]]) -> int:
    change = 0
    for _, _, _, _, _, ellipsis, new_axis, shrink in positions:
        if not ellipsis:
            change += new_axis or -shrink
    return change
