"""How an operator joins the general families: each gives it shapes, and it says what to try on them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

from opsweep_cases.case import PLAIN, Shape, Variant
from opsweep_cases.case_set import ALL, FIRST_EDITION, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import Operator, Shapes, Values
from opsweep_cases.operators import OPERATORS

Variants = Callable[[Operator, Shapes, Values], Iterable[Variant]]


def _plain(operator: Operator, shapes: Shapes, params: Values) -> Iterable[Variant]:
    return (PLAIN,)


@cache
def _tries(
    operator: Operator, input_count: int, shapes: Shapes, data: str, variants: Variants
) -> Sequence[Configuration]:
    # Two shapes may lead to one try.
    tries = {(own[0], *own[1].values()): own for shape in shapes for own in operator.tries_on(shape)}
    recipes = [
        (inputs, params, variant)
        for inputs, params in tries.values()
        if len(inputs) == input_count
        for variant in dict.fromkeys(variants(operator, inputs, params))
    ]
    return LazyConfigurations(
        recipes, lambda each: operator.configuration(*each[0], params=each[1], data=data, variant=each[2])
    )


def tries_on(
    shapes: Sequence[Shape],
    depth: str,
    *,
    quick: int,
    standard: int = ALL,
    others: int,
    data: str = "ordinary",
    variants: Variants = _plain,
) -> Iterator[CaseSet]:
    """`quick` and `standard` are for an operator's main dtype, and `others` for each of the rest."""
    for operator in OPERATORS.values():
        # The first operators have lists of their own in each family.
        for dtypes in operator.usual_signatures if operator.edition > FIRST_EDITION else ():
            if data in operator.recipes(dtypes):
                is_main = dtypes == operator.main_signature
                count = by_depth(depth, quick=quick * is_main, standard=standard if is_main else others)
                yield CaseSet(
                    operator.name,
                    dtypes,
                    partial(_tries, operator, len(dtypes), tuple(shapes), data, variants),
                    count,
                )
