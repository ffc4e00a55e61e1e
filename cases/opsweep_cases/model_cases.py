"""The cases of a user's model, which a run knows by their ids alone."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations

from opsweep_cases.case import PLAIN, Case
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case
from opsweep_cases.validate import validated


@lru_cache(maxsize=2)
def parsed(ids: tuple[str, ...]) -> Sequence[Case]:
    return list(map(parse_case, ids))


def version_for(case: Case, features: Collection[str]) -> Case:
    """A backend that cannot tell a variant apart still has the node to compute, so it runs without it."""
    lacking = {*OPERATORS[case.op].features_of(case.variant)} - {*features}
    variant = replace(case.variant, opset=0) if "opsets" in lacking else case.variant
    if "constants" in lacking:
        variant = replace(variant, constants=(), runtime_bounds=False, fed_params=False)
    return validated(replace(case, variant=PLAIN if variant == PLAIN else variant)) if lacking else case


def versions_of(case: Case) -> Iterator[tuple[Case, frozenset[str]]]:
    """Each with the features that its backends lack."""
    needed = OPERATORS[case.op].features_of(case.variant)
    for count in range(len(needed) + 1):
        for lacking in map(frozenset, combinations(needed, count)):
            yield version_for(case, {*needed} - lacking), lacking
