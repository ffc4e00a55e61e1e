"""Tensors past 2^16 elements, past a million and, as `large`, past 2^31.

Catches a narrow index, a launch grid that is clipped, and work split wrongly among threads.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from opsweep_cases.case import Shape, Signature
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.families.operands import BROADCASTING_OPS, Style, configurations_for, style_of
from opsweep_cases.families.tries import tries_on
from opsweep_cases.operators import OPERATORS, main_dtype
from opsweep_cases.operators.slice import SliceConfiguration
from opsweep_cases.shapes import Pair, main_patterns
from opsweep_cases.slices import WHOLE, Position

_USUAL_DTYPES = ("int8", "int16", "float32", "int64")
_QUICK = (("add", "float32"), ("prelu", "float32"), ("add", "int8"))

_PAIRS: dict[str, list[Pair]] = {
    # The last has more rows than a launch grid has in its second dimension.
    "past 2^16": [*main_patterns(131, 503), ((65539, 2), (65539, 1))],
    "past a million": [
        ((1021, 1031), (1031,)),
        ((1021, 1031), (1021, 1)),
        ((1048583,), (1,)),
        ((1021, 1), (1, 1031)),
    ],
    # LargeShapesBroadcast of Arm Compute Library's tests/datasets/ShapeDatasets.h, in NumPy's order.
    "arm": [
        ((541, 1921), (2, 1, 1921)),
        ((3, 2, 485, 1), (3, 2, 1, 641)),
        ((1, 4159), (25, 127, 1)),
        ((799,), (4, 1, 595, 799)),
    ],
    # Past 65,535 blocks of 1,024 threads, as one axis and as rows.
    "grid": [
        ((2**26 + 5,), (2**26 + 5,)),
        ((2**24 + 3, 5), (2**24 + 3, 1)),
        ((3, 1, 2**13 + 1), (2**12 + 1, 1)),
    ],
    "past 2^31": [((2**16 + 1, 1), (1, 2**15 + 1)), ((2**31 + 9,), (1,))],
}


@cache
def _configurations(style: Style, size: str) -> Sequence[Configuration]:
    return configurations_for(style, _PAIRS[size])


@cache
def _slices(shape: Shape) -> Sequence[Configuration]:
    cuts = (
        [Position(1, 0, end_mask=1)],
        [WHOLE, Position(-2, 0, -1)],
        [Position(-2, 0, end_mask=1), Position(1, -1, 3)],
    )
    return [SliceConfiguration(shape, positions) for positions in cuts]


def _one_of_each_size(op: str) -> list[Signature]:
    """For each element size that the operator has, one signature: the most usual one if it has that."""
    operator = OPERATORS[op]
    first = (own for own in operator.usual_signatures if operator.edition_for(own) == operator.edition)
    alike = {main_dtype(op, own): own for own in first if len(operator.value_dtypes(own)) == 1}
    usual_last = sorted(
        alike.keys() - {"bool"},
        key=lambda name: (name in _USUAL_DTYPES, name != "bfloat16", DTYPES.index(name)),
    )
    return list({"".join(filter(str.isdigit, name)): alike[name] for name in usual_last}.values())


def case_sets(depth: str) -> Iterator[CaseSet]:
    for op in BROADCASTING_OPS:
        for dtypes in _one_of_each_size(op):
            candidates = partial(_configurations, style_of(op, dtypes))
            is_witness = (op, main_dtype(op, dtypes)) in _QUICK
            yield CaseSet(
                op, dtypes, partial(candidates, "past 2^16"), by_depth(depth, quick=8 if is_witness else 0)
            )
            count = by_depth(depth, quick=int(is_witness), standard=1)
            yield CaseSet(op, dtypes, partial(candidates, "past a million"), count)
    for dtypes in _one_of_each_size("strided_slice"):
        is_witness = dtypes == ("float32",)
        yield CaseSet(
            "strided_slice", dtypes, partial(_slices, (133, 503)), by_depth(depth, quick=3 * is_witness)
        )
        yield CaseSet(
            "strided_slice", dtypes, partial(_slices, (1023, 1033)), by_depth(depth, quick=0, standard=2)
        )
    yield from tries_on([(131, 503), (65539, 2), (2, 65539), (67, 3, 331)], depth, quick=2, others=2)
    yield from tries_on([(1021, 1031), (1048583,)], depth, quick=0, standard=4, others=0)


def large_case_sets(depth: str) -> Iterator[CaseSet]:
    """Hundreds of megabytes: Arm's four large pairs, launch-grid limits, and indices past 2^31."""
    large = partial(CaseSet, large=True)
    for op, quick in (("add", 1), ("pixelwise_mul", 0), ("arithmetic_add", 0)):
        dtypes = OPERATORS[op].main_signature
        yield large(
            op, dtypes, partial(_configurations, style_of(op, dtypes), "arm"), by_depth(depth, quick=quick)
        )
    yield large(
        "add", ("float32",) * 2, partial(_configurations, Style("add"), "grid"), by_depth(depth, quick=1)
    )
    yield large(
        "add", ("int8",) * 2, partial(_configurations, Style("add"), "past 2^31"), by_depth(depth, quick=1)
    )
    yield large(
        "strided_slice", ("int8",), partial(_slices, (2**16 + 3, 2**15 + 1)), by_depth(depth, quick=0)
    )
