"""Every class of begin, end and stride on one axis: catches wrong clamping, sizing and overflow."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.case import Shape
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.operators import SIGNATURES
from opsweep_cases.operators.slice import SliceConfiguration
from opsweep_cases.slices import EXTREMES, WHOLE, Position


def _ranges(extent: int, *, extreme_strides: bool) -> Iterator[Position]:
    near = (-extent - 2, -extent - 1, -extent, -2, -1, 0, 1, extent - 1, extent, extent + 1)
    bounds = [*dict.fromkeys((*near, *EXTREMES.values())), None]
    beyond = max(extent, 1) + 3
    strides = EXTREMES.values() if extreme_strides else (1, -1, 2, -2, 3, -3, beyond, -beyond)
    for stride, begin, end in product(strides, bounds, bounds):
        yield Position(begin or 0, end or 0, stride, begin_mask=int(begin is None), end_mask=int(end is None))


@cache
def cuts(shape: Shape, axis: int, *, extreme_strides: bool = False) -> Sequence[SliceConfiguration]:
    ranges = list(_ranges(shape[axis], extreme_strides=extreme_strides))
    return LazyConfigurations(ranges, lambda position: SliceConfiguration(shape, [*[WHOLE] * axis, position]))


@cache
def _shrinks() -> Sequence[Configuration]:
    return [
        SliceConfiguration(shape, [*[WHOLE] * axis, Position(index, end, shrink_axis_mask=1)])
        for shape, axis in (((1,), 0), ((5,), 0), ((2, 4, 3), 1), ((2, 4), 1))
        for index in range(-shape[axis], shape[axis])
        for end in dict.fromkeys((index + 1, 0))
    ]


def case_sets(depth: str) -> Iterator[CaseSet]:
    for dtypes in SIGNATURES["strided_slice"]:
        main = dtypes == ("float32",)
        case_set = partial(CaseSet, "strided_slice", dtypes)
        every = by_depth(depth, quick=120 if main else 4, standard=ALL if main else 200)
        some = by_depth(depth, quick=15 if main else 1, standard=400 if main else 30)
        yield case_set(partial(cuts, (5,), 0), every)
        yield case_set(partial(cuts, (5,), 0, extreme_strides=True), every if depth != "quick" else some)
        yield case_set(partial(cuts, (1,), 0), some)
        yield case_set(partial(cuts, (2, 4, 3), 1), some)
        yield case_set(_shrinks, some)
        yield case_set(partial(cuts, (0,), 0), by_depth(depth, quick=6 * main, standard=60 * main))
