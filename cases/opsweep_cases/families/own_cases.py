"""Crosses an operator's own family with a variant: a fault of one is often confined to a few parameters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from opsweep_cases.case import PLAIN, Variant
from opsweep_cases.case_set import FIRST_EDITION, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import Operator
from opsweep_cases.operators import OPERATORS

Variants = Callable[[Operator, Configuration], Iterable[Variant]]
_EDITION = 3


def _in_turn(
    operator: Operator, variants: Variants, candidates: Callable[[], Sequence[Configuration]]
) -> Sequence[Configuration]:
    def make(place: int) -> Configuration:
        own = listed[place]
        if own.variant is not PLAIN or not (choices := list(variants(operator, own))):
            return own
        variant = choices[place % len(choices)]
        return operator.configuration(
            *own.shapes, params=own.params, data=own.data, variant=variant, literals=own.literals
        )

    listed = candidates()
    return LazyConfigurations(range(len(listed)), make)


def own_cases_with(variants: Variants, depth: str, takes: Callable[[Operator], object]) -> Iterator[CaseSet]:
    """In the main dtype. Each case takes one of its variants."""
    for operator in OPERATORS.values():
        for own in operator.case_sets(depth) if operator.edition > FIRST_EDITION and takes(operator) else ():
            if own.dtypes == operator.main_signature:
                count = min(own.count, by_depth(depth, quick=2, standard=100, full=2000))
                yield replace(
                    own,
                    candidates=partial(_in_turn, operator, variants, own.candidates),
                    count=count,
                    edition=_EDITION,
                )
