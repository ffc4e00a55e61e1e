"""Every choice of axes to cut, from non-zero starts, on ranks 1 to 7.

Catches a kept axis merged into a cut one, and gapped, permuted or negative axes read as 0, 1, 2.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.case import PLAIN, Shape, Variant
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.operators import SIGNATURES
from opsweep_cases.operators.slice import SliceConfiguration
from opsweep_cases.slices import WHOLE, Position

_SHAPES = ((6,), (5, 6), (4, 5, 6), (2, 4, 5, 6), (3, 2, 4, 3, 5), (2, 3, 2, 3, 2, 4), (2, 2, 3, 2, 2, 2, 3))

Cut = tuple[Shape, list[Position]]


def axis_cuts(highest_rank: int) -> list[Cut]:
    cuts: list[Cut] = []
    for shape in _SHAPES[:highest_rank]:
        for chosen, stride in product(product((0, 1), repeat=len(shape)), (1, 2)):
            # Bounds differ from axis to axis, so that one applied to the wrong axis shows.
            positions = [
                Position(1 + (extent > 4 and axis % 2), extent - (extent > 3), stride) if is_cut else WHOLE
                for axis, (extent, is_cut) in enumerate(zip(shape, chosen, strict=True))
            ]
            if any(chosen):
                cuts.append((shape, positions))
    return cuts


def cut_configuration(cut: Cut, variant: Variant = PLAIN) -> Configuration:
    return SliceConfiguration(cut[0], cut[1], variant=variant)


@cache
def _plain() -> Sequence[Configuration]:
    return LazyConfigurations(axis_cuts(7), cut_configuration)


@cache
def _spelt(axes: str) -> Sequence[Configuration]:
    cuts = [cut for cut in axis_cuts(5) if axes == "negative" or len(cut[1]) - cut[1].count(WHOLE) > 1]
    return LazyConfigurations(cuts, partial(cut_configuration, variant=Variant(axes=axes)))


def case_sets(depth: str) -> Iterator[CaseSet]:
    for dtypes in SIGNATURES["strided_slice"]:
        main = dtypes == ("float32",)
        count = by_depth(depth, quick=40 if main else 1, standard=ALL if main else 40)
        yield CaseSet("strided_slice", dtypes, _plain, count)
        for axes in ("permuted", "negative"):
            count = by_depth(depth, quick=8 * main, standard=ALL if main else 6)
            yield CaseSet("strided_slice", dtypes, partial(_spelt, axes), count)
