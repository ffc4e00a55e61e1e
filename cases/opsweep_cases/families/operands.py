"""Turns a pair of shapes into a configuration for any of the operators that broadcast."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from opsweep_cases.broadcasting import Broadcasting
from opsweep_cases.case import PLAIN, Params, Signature, Variant
from opsweep_cases.case_set import LazyConfigurations
from opsweep_cases.configuration import Configuration
from opsweep_cases.operators import OPERATORS, binary, logic, remainders, variadic
from opsweep_cases.shapes import Pair

CORE_OPS = (*binary.BY_NAME, "where", "prelu", *remainders.BY_NAME, *logic.BY_NAME, *variadic.BY_NAME)
BROADCASTING_OPS = (*CORE_OPS, "pixelwise_mul", "arithmetic_add")

_BROADCASTING = {op: each for op, each in OPERATORS.items() if isinstance(each, Broadcasting)}


class Style(NamedTuple):
    """Operators and dtypes of one style share their configurations."""

    op: str
    params: tuple[tuple[str, Any], ...] = ()


def signatures(ops: Iterable[str]) -> Iterator[tuple[str, Signature]]:
    """Those that take a pair of shapes."""
    return ((op, dtypes) for op in ops for dtypes in OPERATORS[op].usual_signatures)


def is_main(op: str, dtypes: Signature) -> bool:
    """Whether this is the dtype in which the operator gets every pattern."""
    return dtypes == OPERATORS[op].main_signature


def style_of(op: str, dtypes: Signature) -> Style:
    operator = _BROADCASTING[op]
    return Style(operator.configured_as, tuple(operator.plain_params(dtypes).items()))


def configurations_for(
    style: Style, pairs: Iterable[Pair], data: str = "ordinary"
) -> Sequence[Configuration]:
    return varied_configurations(style, [(pair, PLAIN) for pair in pairs], data)


def varied_configurations(
    style: Style, recipes: Iterable[tuple[Pair, Variant]], data: str = "ordinary"
) -> Sequence[Configuration]:
    """A variant here numbers the pair's inputs 0 and 1, even for `where`."""
    operator, params = _BROADCASTING[style.op], Params(style.params)
    taken = operator.taken(recipes)
    return LazyConfigurations(taken, lambda recipe: operator.on_pair(recipe[0], params, data, recipe[1]))


def awkward_kinds(op: str, dtypes: Signature) -> list[str]:
    """The kinds of data, beyond the ordinary, that can show a fault in this operator."""
    operator = OPERATORS[op]
    telling = operator.telling_data if isinstance(operator, Broadcasting) else ()
    return [kind for kind in ("special", "edges", *telling) if kind in operator.recipes(dtypes)]
