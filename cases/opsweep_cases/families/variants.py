"""The same operators, fed in the ways that only some backends can tell apart."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import product

from opsweep_cases.case import LAYOUTS, CaseError, Variant
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import Operator, Shapes, Values
from opsweep_cases.families import prelu, slice_bounds, slice_masks
from opsweep_cases.families.operands import (
    CORE_OPS,
    Style,
    awkward_kinds,
    is_main,
    signatures,
    style_of,
    varied_configurations,
)
from opsweep_cases.families.own_cases import own_cases_with
from opsweep_cases.families.slice_axes import axis_cuts, cut_configuration
from opsweep_cases.families.tries import tries_on
from opsweep_cases.families.values import lone_pairs
from opsweep_cases.operators import OPERATORS, SIGNATURES
from opsweep_cases.parameters import Integers
from opsweep_cases.shapes import Pair, fits_within, main_patterns, pairs_of_rank
from opsweep_cases.slices import WHOLE, Position

_CONSTANTS = [Variant(constants=numbers) for numbers in ((0,), (1,), (0, 1))]
_TRIED = ((5,), (3, 17), (4, 4), (2, 3, 4))
_WIDE: list[Pair] = [*main_patterns(3, 17), *main_patterns(4, 32)]


def _low_ranks() -> list[Pair]:
    return [pair for rank in range(4) for pair in pairs_of_rank(rank)]


def _case_sets(
    depth: str,
    candidates: Callable[[Style], Sequence[Configuration]],
    ops: Sequence[str] = CORE_OPS,
    standard: int = 150,
) -> Iterator[CaseSet]:
    for op, dtypes in signatures(ops):
        main = is_main(op, dtypes)
        count = by_depth(depth, quick=6 * main, standard=standard if main else 12)
        yield CaseSet(op, dtypes, partial(candidates, style_of(op, dtypes)), count)


def _slice_case_sets(
    depth: str, candidates: Callable[[], Sequence[Configuration]], standard: int
) -> Iterator[CaseSet]:
    for dtypes in SIGNATURES["strided_slice"]:
        main = dtypes == ("float32",)
        yield CaseSet(
            "strided_slice",
            dtypes,
            candidates,
            by_depth(depth, quick=12 * main, standard=standard if main else 8),
        )


@cache
def _baked(style: Style) -> Sequence[Configuration]:
    channels = [pair for x, slope in prelu.slope_pairs() for pair in ((x, slope), (slope, x)) if len(x) == 4]
    return varied_configurations(style, product(dict.fromkeys(_low_ranks() + _WIDE + channels), _CONSTANTS))


@cache
def _baked_values(style: Style, data: str) -> Sequence[Configuration]:
    """A constant's value can pick the kernel, as when pow by 0.5 becomes a square root."""
    lone = [(pair, _CONSTANTS[1] if pair[1] == () else _CONSTANTS[0]) for pair in lone_pairs()]
    return varied_configurations(
        style, [*lone, *product([((1027,), (1027,)), ((32, 32), (32, 1))], _CONSTANTS)], data
    )


@cache
def _baked_slopes() -> Sequence[Configuration]:
    return varied_configurations(Style("prelu"), product(prelu.slope_pairs(), _CONSTANTS[1:2]))


@cache
def _baked_slices(variant: Variant) -> Sequence[Configuration]:
    candidate_lists = (slice_masks.plain_masks("forward", 1, 2), slice_masks.plain_masks("backward", 1, 2))
    recipes = [
        (candidates, index)
        for candidates in (*candidate_lists, slice_bounds.cuts((5,), 0))
        for index in range(len(candidates))
    ]

    return LazyConfigurations(recipes, lambda recipe: recipe[0][recipe[1]].varied(variant))


def _constant_variants(operator: Operator, shapes: Shapes, params: Values) -> Iterator[Variant]:
    numbers = tuple(range(len(shapes)))
    for baked in dict.fromkeys([*zip(numbers), numbers[1:] or numbers, numbers]):
        yield Variant(constants=baked)
    if operator.can_feed(params):
        yield Variant(fed_params=True)


def _fed(operator: Operator, own: Configuration) -> list[Variant]:
    return [Variant(fed_params=True)] * operator.can_feed(own.params)


def _has_lists_to_feed(operator: Operator) -> bool:
    return (
        any(isinstance(each, Integers) for each in operator.parameters)
        and type(operator).can_feed is not Operator.can_feed
    )


def constants(depth: str) -> Iterator[CaseSet]:
    """Operands and bounds baked into the model, or not: catches wrong folding and weight-only kernels."""
    yield from _case_sets(depth, _baked, standard=400)
    # A folder has integer arithmetic of its own, which the quick depth would otherwise never meet.
    for op in ("add", "sub", "mul", "div"):
        yield CaseSet(op, ("int32",) * 2, partial(_baked, Style("add")), 6)
    for op, dtypes in signatures(CORE_OPS):
        main = is_main(op, dtypes)
        for data in awkward_kinds(op, dtypes)[:1]:
            count = by_depth(depth, quick=3 * main, standard=ALL if main else 6)
            yield CaseSet(op, dtypes, partial(_baked_values, style_of(op, dtypes), data), count)
    for dtypes in SIGNATURES["prelu"]:
        main = is_main("prelu", dtypes)
        yield CaseSet(
            "prelu", dtypes, _baked_slopes, by_depth(depth, quick=50 * main, standard=ALL if main else 20)
        )
    for variant in (Variant(runtime_bounds=True), _CONSTANTS[0]):
        yield from _slice_case_sets(depth, partial(_baked_slices, variant), standard=600)
    yield from tries_on([(), (0, 3), *_TRIED], depth, quick=12, others=8, variants=_constant_variants)
    yield from own_cases_with(_fed, depth, _has_lists_to_feed)


@cache
def _rerun(style: Style) -> Sequence[Configuration]:
    shapes = ((3, 5), (1, 5), (3, 1), (1, 1))
    pairs: list[Pair] = [*product(shapes, shapes), ((2, 17), (2, 17)), ((4, 9), (4, 1)), ((5, 3), (1, 3))]
    return varied_configurations(
        style, [(pair, Variant(after=first)) for pair, first in product(pairs, pairs) if pair != first]
    )


@cache
def _rerun_slices() -> Sequence[Configuration]:
    return [
        cut_configuration(cut, Variant(after=(tuple(extent + change for extent in cut[0]),)))
        for cut, change in product(axis_cuts(3), (-2, 3))
    ]


@cache
def _rerun_bounds() -> Sequence[Configuration]:
    """Bounds that are negative, open or clamped mean something else on each shape."""
    ranges = (Position(-3, -1), Position(-2, 0, -1), Position(1, 0, end_mask=1), Position(1, 6))
    return [
        cut_configuration(((3, 5), [WHOLE, position]), Variant(after=((3, extent),)))
        for position, extent in product(ranges, (4, 8))
    ]


@cache
def _every_bound_rerun() -> Sequence[Configuration]:
    """On a symbolic extent, an engine must work out at each run what it would otherwise fold."""
    cuts = slice_bounds.cuts((5,), 0)
    return LazyConfigurations(
        range(len(cuts)), lambda at: cuts[at].varied(Variant(after=((8 if at % 2 else 3,),)))
    )


def _rerun_variants(operator: Operator, shapes: Shapes, params: Values) -> Iterator[Variant]:
    return _after(operator.earlier_shapes(shapes, params), operator, shapes, params)


def _one_axis_reruns(operator: Operator, shapes: Shapes, params: Values) -> Iterator[Variant]:
    """A check of whether the shape has changed may look at only part of it."""
    x, *others = shapes
    axes = [axis for axis in dict.fromkeys((0, len(x) - 1)) if len(x) > 1 and x[axis] > 1]
    changed = [((*x[:axis], x[axis] - 1, *x[axis + 1 :]), *others) for axis in axes]
    return _after(changed, operator, shapes, params)


def _after(
    choices: Iterable[Shapes], operator: Operator, shapes: Shapes, params: Values
) -> Iterator[Variant]:
    for earlier in choices:
        with suppress(CaseError):
            operator.output_shape(earlier, params)
            operator.check_rerun(shapes, earlier, params)
            if earlier != shapes:
                yield Variant(after=earlier)


def reruns(depth: str) -> Iterator[CaseSet]:
    """One loaded model on other shapes first: catches a plan, stride or buffer kept from last time."""
    yield from _case_sets(depth, _rerun, standard=100)
    yield from _slice_case_sets(depth, _rerun_slices, standard=ALL)
    yield CaseSet("strided_slice", ("float32",), _rerun_bounds)
    yield CaseSet("strided_slice", ("float32",), _every_bound_rerun, by_depth(depth, quick=30), edition=3)
    yield from tries_on(_TRIED, depth, quick=6, standard=100, others=4, variants=_rerun_variants)
    for each in tries_on(_TRIED, depth, quick=2, standard=30, others=0, variants=_one_axis_reruns):
        yield replace(each, edition=3)


@cache
def _laid_out(style: Style) -> Sequence[Configuration]:
    pairs: list[Pair] = [
        *_WIDE,
        ((2, 3, 9), (2, 3, 9)),
        ((2, 3, 9), (2, 1, 9)),
        ((4, 4), (4, 4)),
        ((33,), (33,)),
    ]
    mixes = [Variant(layouts=mix) for mix in product(LAYOUTS, repeat=2) if mix != ("c", "c")]
    return varied_configurations(style, product(pairs, mixes))


@cache
def _laid_out_slices() -> Sequence[Configuration]:
    return [
        cut_configuration(cut, Variant(layouts=(layout,)))
        for cut, layout in product(axis_cuts(3), LAYOUTS[1:])
    ]


def _layout_variants(operator: Operator, shapes: Shapes, params: Values) -> Iterator[Variant]:
    return (Variant(layouts=(layout,) * len(shapes)) for layout in LAYOUTS[1:])


def layouts(depth: str) -> Iterator[CaseSet]:
    """Fortran-ordered and strided inputs: catches a flat path taken because the shapes match."""
    yield from _case_sets(depth, _laid_out)
    yield from _slice_case_sets(depth, _laid_out_slices, standard=ALL)
    yield from tries_on(_TRIED, depth, quick=6, others=6, variants=_layout_variants)


@cache
def _in_place(style: Style) -> Sequence[Configuration]:
    pairs = [pair for length in (3, 8, 17, 35, 129) for pair in main_patterns(3, length)]
    recipes = [
        (pair, Variant(alias=side))
        for pair in pairs
        for side in (0, 1)
        if fits_within(pair[1 - side], pair[side])
    ]
    return varied_configurations(style, recipes)


def aliasing(depth: str) -> Iterator[CaseSet]:
    """The output over an input: catches an element read after it was written, as by an overlapped tail."""
    yield from _case_sets(depth, _in_place, [op for op in CORE_OPS if "alias" in OPERATORS[op].variants])
