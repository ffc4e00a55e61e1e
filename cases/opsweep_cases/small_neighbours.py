"""Small cases with the parameters and the broadcast pattern of a large one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from math import prod
from typing import Any

from opsweep_cases.case import Case, Params
from opsweep_cases.operators import OPERATORS, output_shape
from opsweep_cases.parameters import Extents
from opsweep_cases.validate import valid_among

_SMALL = 4  # such an extent stays
# What takes the place of the longest extent, and then of the others. The second has a vector and a tail.
_REPLACEMENTS = ((2, 3, 4, 5, 6, 7, 8, 9, 12, 16), (17, 5, 3, 6, 7, 8, 9, 12, 16))


def small_neighbours(case: Case) -> list[Case]:
    """Extents that are equal stay so, and so do those that differ."""
    found = dict.fromkeys(_smallest(case, each) for each in _REPLACEMENTS)
    return [each for each in found if each != case]


def _smallest(case: Case, replacements: tuple[int, ...]) -> Case:
    for long in sorted({each for each in chain(*case.shapes) if each > _SMALL}, reverse=True):
        taken = {*chain(*case.shapes)}
        shorter = [each for each in replacements if each < long and each not in taken]
        smaller = (each for each in valid_among(_drafts(case, long, shorter)) if _is_as_full(each, case))
        case = next(smaller, case)
    return case


def _is_as_full(smaller: Case, case: Case) -> bool:
    return (0 in output_shape(smaller)) == (0 in output_shape(case))


def _drafts(case: Case, long: int, shorter: list[int]) -> Iterator[Case]:
    # A parameter that spells the extent, as the shape of a reshape does, must go along.
    for short in shorter:
        shapes = tuple(tuple(short if each == long else each for each in shape) for shape in case.shapes)
        literals = tuple((at, texts[: prod(shapes[at])]) for at, texts in case.literals)
        yield replace(
            case, shapes=shapes, literals=literals, params=_with_extent(case.op, case.params, long, short)
        )


def _with_extent(op: str, params: Mapping[str, Any], long: int, short: int) -> Params:
    operator, changed = OPERATORS[op], dict(params)
    if operator.has_nodes:
        changed["nodes"] = tuple(
            Params(node, params=_with_extent(node["op"], node["params"], long, short))
            for node in params["nodes"]
        )
    for name in (
        each.name for each in operator.parameters if isinstance(each, Extents) and params[each.name]
    ):
        changed[name] = tuple(short if each == long else each for each in params[name])
    return Params(changed)
