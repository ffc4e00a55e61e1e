"""A strided slice seen one position at a time, rather than as eight parallel tuples."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from opsweep_cases.case import Params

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
