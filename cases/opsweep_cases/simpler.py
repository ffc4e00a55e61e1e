"""The valid cases that are one step simpler than a given one."""

from collections.abc import Iterator
from math import prod

from opsweep_cases.case import Case
from opsweep_cases.operators import OPERATORS, nodes_of
from opsweep_cases.validate import valid_among


def complexity(case: Case) -> tuple[int, ...]:
    """Smaller is simpler."""
    extras = (case.data != "ordinary") + len(case.variant.features) + any(0 in each for each in case.shapes)
    # The other extents of an empty tensor count too.
    size = sum(prod(filter(None, shape)) + len(shape) for shape in case.shapes)
    return len(nodes_of(case)), size, extras, len(case.id)


def simpler_cases(case: Case) -> Iterator[Case]:
    """The boldest steps come first. None changes the operator, and only a graph's change the dtypes."""
    seen = {case.id}
    for candidate in valid_among(OPERATORS[case.op].simpler_cases(case)):
        if candidate.id not in seen and complexity(candidate) < complexity(case):
            seen.add(candidate.id)
            yield candidate
