"""Every combination of the five slice masks: catches a mask that is ignored, inverted or misplaced."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import count, product

from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.operators import SIGNATURES
from opsweep_cases.operators.slice import SliceConfiguration
from opsweep_cases.slices import Position, axes_of

# Three elements are the fewest on which both a begin and an end mask change the result.
_EXTENTS = (3, 3, 4, 3, 5, 4)

# Engines disagree on shrink with a begin mask, and no specification settles it.
_EVERY_BIT = [
    position
    for position in (Position(0, 0, 1, *bits) for bits in product((0, 1), repeat=5))
    if not (position.role == "shrink" and position.begin_mask)
]
_NO_OVERRIDE = [position for position in _EVERY_BIT if position.role == "range" or sum(position[3:]) == 1]

_DIRECTIONS = {"forward": (1, 1), "backward": (-1, -1), "mixed": (1, -1)}


@cache
def _bounded(masks: Position, extent: int, direction: int, turn: int) -> Position:
    """Gives a position bounds that matter. `turn` varies the stride and which bounds are negative."""
    if masks.role == "shrink":
        index = (1, -1, -2)[turn % 3]
        return masks._replace(begin=index, end=index + 1)
    if masks.role != "range":
        # A backend that forgets to ignore these cuts an axis.
        return masks._replace(begin=1, end=2)
    begin, end = (1, extent - 1) if direction > 0 else (extent - 2, 0)
    return masks._replace(
        begin=begin - extent * (turn % 4 == 1),
        end=end - extent * (turn % 4 in (1, 2)),
        stride=direction * (2 if turn % 5 == 4 else 1),
    )


@cache
def _extents_and_directions(
    roles: tuple[str, ...], rank: int, directions: str
) -> tuple[list[int], list[int]]:
    extents = [0 if axis is None else _EXTENTS[axis - rank] for axis in axes_of(roles, rank)]
    return extents, [_DIRECTIONS[directions][roles[:at].count("range") % 2] for at in range(len(roles))]


def _configuration(
    directions: str, recipe: tuple[int, tuple[Position, ...], tuple[str, ...], int]
) -> SliceConfiguration:
    number, masks, roles, rank = recipe
    extents, signs = _extents_and_directions(roles, rank, directions)
    turn = (number + rank) % 60
    return SliceConfiguration(_EXTENTS[-rank:], tuple(map(_bounded, masks, extents, signs, count(turn))))


def _configurations(
    combinations: Sequence[tuple[Position, ...]], directions: str
) -> Sequence[SliceConfiguration]:
    # With fewer ranges, these directions would repeat others.
    fewest_ranges = list(_DIRECTIONS).index(directions)
    recipes = []
    for number, masks in enumerate(combinations):
        roles = tuple([position.role for position in masks])
        if roles.count("ellipsis") <= 1 and roles.count("range") >= fewest_ranges:
            lowest_rank = max(1, roles.count("range") + roles.count("shrink"))
            recipes += [(number, masks, roles, rank) for rank in range(lowest_rank, 7)]
    return LazyConfigurations(recipes, partial(_configuration, directions))


@cache
def plain_masks(directions: str, *lengths: int) -> Sequence[SliceConfiguration]:
    return _configurations(
        [masks for length in lengths for masks in product(_NO_OVERRIDE, repeat=length)], directions
    )


@cache
def _overriding(directions: str) -> Sequence[Configuration]:
    plain = set(_NO_OVERRIDE)
    combinations = [masks for length in (1, 2) for masks in product(_EVERY_BIT, repeat=length)]
    return _configurations([masks for masks in combinations if not plain.issuperset(masks)], directions)


def case_sets(depth: str) -> Iterator[CaseSet]:
    for dtypes in SIGNATURES["strided_slice"]:
        main = dtypes == ("float32",)
        case_set = partial(CaseSet, "strided_slice", dtypes)
        for directions in _DIRECTIONS:
            few = by_depth(depth, quick=50 if main else 2, standard=ALL if main else 60)
            yield case_set(partial(plain_masks, directions, 1, 2), few)
            yield case_set(partial(plain_masks, directions, 3), few)
            yield case_set(partial(_overriding, directions), few)
            if depth == "full" or (main and directions != "mixed"):
                yield case_set(partial(plain_masks, directions, 4), few)
