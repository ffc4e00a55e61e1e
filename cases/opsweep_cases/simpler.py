"""The valid cases that are one step simpler than a given one."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from opsweep_cases.case import PLAIN, Case
from opsweep_cases.operators import OPERATORS
from opsweep_cases.validate import valid_among


def complexity(case: Case) -> tuple[int, ...]:
    """Smaller is simpler."""
    extras = (case.data != "ordinary") + len(case.variant.features)
    return sum(map(prod, case.shapes)) + sum(map(len, case.shapes)), extras, len(case.id)


def simpler_cases(case: Case) -> Iterator[Case]:
    """The boldest steps come first. None changes the operator or the dtypes."""
    seen = {case.id}
    for candidate in valid_among(_drafts(case)):
        if candidate.id not in seen and complexity(candidate) < complexity(case):
            seen.add(candidate.id)
            yield candidate


def _drafts(case: Case) -> Iterator[Case]:
    yield replace(case, variant=PLAIN)
    yield replace(case, data="ordinary")
    yield replace(case, literals=())
    for shapes, params in OPERATORS[case.op].simpler(case.shapes, case.params):
        yield replace(case, shapes=shapes, params=params)
