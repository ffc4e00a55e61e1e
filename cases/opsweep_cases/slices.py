"""A strided slice seen one position at a time, rather than as eight parallel tuples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from opsweep_cases.case import Params, require
from opsweep_cases.ids import read_integer, read_word

# The word for each mask in an id, and its key in `params`.
MASKS = {
    "begin": "begin_mask",
    "end": "end_mask",
    "ellipsis": "ellipsis_mask",
    "new": "new_axis_mask",
    "shrink": "shrink_axis_mask",
}
_KEYS = ("begin", "end", "strides", *MASKS.values())
_columns_of = itemgetter(*_KEYS)

EXTREMES = {"min64": -(2**63), "min32": -(2**31), "max32": 2**31 - 1, "max64": 2**63 - 1}


class Position(NamedTuple):
    begin: int = 0
    end: int = 0
    stride: int = 1
    begin_mask: int = 0
    end_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    shrink_axis_mask: int = 0

    @property
    def role(self) -> str:
        """Which mask wins: "ellipsis", "new", "shrink", or "range" for none."""
        if self.ellipsis_mask:
            return "ellipsis"
        if self.new_axis_mask:
            return "new"
        return "shrink" if self.shrink_axis_mask else "range"


WHOLE = Position(begin_mask=1, end_mask=1)


def slice_params(positions: Sequence[Position]) -> Params:
    return Params(zip(_KEYS, zip(*positions)))  # noqa: B905  `strict` would double the cost


def rows_of(params: Mapping[str, Any]) -> Iterator[tuple[int, ...]]:
    """Each position as a plain tuple, which is quicker to make."""
    return zip(*_columns_of(params))  # noqa: B905


def positions_of(params: Mapping[str, Any]) -> list[Position]:
    return list(map(Position._make, rows_of(params)))


def axes_of(roles: Sequence[str], rank: int) -> list[int | None]:
    """The input axis that each position consumes; None for a new axis or an ellipsis."""
    covered = rank - roles.count("range") - roles.count("shrink")
    axes: list[int | None] = []
    axis = 0
    for role in roles:
        axes.append(axis if role in ("range", "shrink") else None)
        axis += covered if role == "ellipsis" else role != "new"
    return axes


_EXTREME_NAMES = {value: name for name, value in EXTREMES.items()}


def spell_positions(positions: Iterable[tuple[int, ...]]) -> str:
    return ",".join(map(_spell_position, positions))


@lru_cache(maxsize=4096)
def _spell_position(position: tuple[int, ...]) -> str:
    bounds = ":".join(_EXTREME_NAMES.get(number) or str(number) for number in position[:3])
    return "+".join([bounds, *(word for word, bit in zip(MASKS, position[3:], strict=True) if bit)])


def read_positions(text: str) -> Params:
    return slice_params(list(map(_read_position, text.split(","))))


@lru_cache(maxsize=4096)
def _read_position(text: str) -> Position:
    bounds, *words = text.split("+")
    require(
        bounds.count(":") == 2, f"a slice position reads begin:end:stride and then any masks, not {text!r}"
    )
    numbers = [EXTREMES.get(number) or read_integer(number, "a slice bound") for number in bounds.split(":")]
    masks = {MASKS[read_word("mask", word, MASKS)]: 1 for word in words}
    return Position(*numbers, **masks)
