"""The cases that every operator along a row gets: each length, in each place that a row can have."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from opsweep_cases.case import Params, Shape, Signature
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import Operator
from opsweep_cases.dtypes import MANTISSA_BITS

DATA_WORDS = {
    "fractions": "values with full mantissas",
    "infinities": "rows of infinities",
    "limits": "rows of an integer type's limits",
    "offsets": "values far from zero",
}
_LENGTHS = (*range(1, 68), *(2**bits + step for bits in range(7, 13) for step in (-1, 0, 1)))
_SOME_LENGTHS = (2, 3, 5, 9, 17, 33)
_VECTOR_LENGTHS = (2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129, 1025)
# A count or an index that is held in the dtype goes wrong here.
_PAST_FLOAT16 = (2051, 4099)
# The edition in which the later case sets came.
_LATEST = 3
_LATER_DATA = dict.fromkeys(("infinities", "edges"), _LATEST)

# The params that are worth trying on rows along one axis.
Along = Callable[[int], Sequence[Params]]


@cache
def _rows(operator: Operator, along: Along, lengths: Sequence[int], data: str) -> Sequence[Configuration]:
    """Whole, innermost, outermost and in the middle: engines have a kernel for each."""
    places: list[tuple[Shape, int]] = [
        *(((n,), 0) for n in lengths),
        *(((3, n), 1) for n in lengths),
        *(((n, 9), 0) for n in lengths),
        *(((2, n, 5), 1) for n in lengths),
    ]
    recipes = [(shape, params) for shape, axis in places for params in along(axis)]
    return LazyConfigurations(
        recipes, lambda each: operator.configuration(each[0], params=each[1], data=data)
    )


def row_case_sets(
    operator: Operator, along: Along, dtypes: Signature, depth: str, *, quick: int, others: int = ALL
) -> Iterator[CaseSet]:
    """`quick` is for the main dtype, and `others` for each of the rest at the standard depth."""
    is_main, recipes = dtypes == operator.main_signature, operator.recipes(dtypes)

    def case_set(lengths: Sequence[int], data: str, quick: int, edition: int = 1) -> CaseSet:
        count = by_depth(depth, quick=quick, standard=ALL if is_main else others)
        candidates = partial(_rows, operator, along, lengths, data)
        return CaseSet(operator.name, dtypes, candidates, count, edition=_LATER_DATA.get(data, edition))

    yield case_set(_LENGTHS, "ordinary", quick if is_main else max(quick // 6, 1))
    if "fractions" in recipes:
        # The bound for any order of adding grows with the length, and in 16 bits soon exceeds a term.
        yield case_set(_SOME_LENGTHS if MANTISSA_BITS[dtypes[0]] > 10 else (2, 3, 4, 5), "fractions", 2)
    if "ties" in recipes:
        yield case_set(_VECTOR_LENGTHS, "ties", 16 if is_main else 1)
    for data, count in (
        ("infinities", 4 * is_main),
        ("offsets", 4 * is_main),
        ("limits", 2),
        ("gaps", 10 * is_main),
        ("masks", 4 * is_main),
    ):
        if data in recipes:
            yield case_set(_SOME_LENGTHS, data, count)
    if "edges" in recipes:
        yield case_set(_SOME_LENGTHS, "edges", 1)
    if dtypes[0] == "float16":
        yield case_set(_PAST_FLOAT16, "ordinary", 2, _LATEST)
