"""Turns a pair of shapes into a configuration for any operator that broadcasts."""

from collections.abc import Iterable, Iterator, Sequence
from math import prod
from zlib import crc32

from opsweep_cases.case import NO_PARAMS, PLAIN, Params, Shape, Variant
from opsweep_cases.case_set import LazyConfigurations
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import BINARY_SIGNATURES, SIGNATURES, Signature, arithmetic_add_outputs
from opsweep_cases.shapes import fits_within

CORE_OPS = (*BINARY_SIGNATURES, "where", "prelu")
BROADCASTING_OPS = (*CORE_OPS, "pixelwise_mul", "arithmetic_add")

Pair = tuple[Shape, Shape]


def signatures(ops: Iterable[str]) -> Iterator[tuple[str, Signature]]:
    return ((op, dtypes) for op in ops for dtypes in SIGNATURES[op])


def is_main(op: str, dtypes: Signature) -> bool:
    """Whether this is the dtype in which the operator gets every pattern."""
    return dtypes[-1] == ("int32" if op.startswith("bitwise") else "float32")


def style_of(op: str, dtypes: Signature) -> str:
    """Operators of one style share their configurations."""
    if op == "arithmetic_add":
        return f"{op}:{arithmetic_add_outputs(dtypes)[0]}"
    return "binary" if op in BINARY_SIGNATURES else op


def configurations_for(style: str, pairs: Iterable[Pair], data: str = "ordinary") -> Sequence[Configuration]:
    return varied_configurations(style, [(pair, PLAIN) for pair in pairs], data)


def varied_configurations(
    style: str, recipes: Iterable[tuple[Pair, Variant]], data: str = "ordinary"
) -> Sequence[Configuration]:
    """A variant here numbers the pair's inputs 0 and 1, even for `where`."""
    op, _, out_dtype = style.partition(":")
    params = {
        "pixelwise_mul": Params(scale=1.0, overflow="wrap", rounding="to_zero"),
        "arithmetic_add": Params(overflow="wrap", out_dtype=out_dtype),
    }.get(op, NO_PARAMS)

    def make(recipe: tuple[Pair, Variant]) -> Configuration:
        pair, variant = recipe
        if op == "where":
            return _with_condition(pair, variant, data)
        return Configuration(*pair, params=params, data=data, variant=variant)

    if op == "prelu":
        recipes = [recipe for recipe in recipes if _fits(recipe[0]) and _fits(recipe[1].after)]
    return LazyConfigurations(list(recipes), make)


def _fits(pair: Sequence[Shape]) -> bool:
    return not pair or fits_within(pair[1], pair[0])


def _with_condition(pair: Pair, variant: Variant, data: str) -> Configuration:
    """The condition is like one branch or the other, but not a lone element if that would hide a branch."""
    choices = [side for side in (0, 1) if prod(pair[side]) != 1] or [0, 1]
    side = choices[crc32(repr(pair).encode()) % len(choices)]
    if variant is not PLAIN:
        variant = Variant(
            layouts=variant.layouts[side : side + 1] + variant.layouts,
            constants=(0,) * (len(variant.constants) == 2)
            + tuple(number + 1 for number in variant.constants),
            alias=None if variant.alias is None else variant.alias + 1,
            after=variant.after[side : side + 1] + variant.after,
        )
    return Configuration(pair[side], *pair, data=data, variant=variant)


def awkward_kinds(op: str, dtypes: Signature) -> tuple[str, ...]:
    """The kinds of data, beyond the ordinary, that can show a fault in this operator."""
    if dtypes[-1] == "bool":
        return ()
    is_float = dtypes[-1] in FLOATS
    kinds = ["special" if is_float else "edges"]
    kinds += ["near"] * (op in ("sub", "squared_diff", "div", "min", "max", "equal", "greater", "less"))
    return tuple(kinds + ["ties"] * (is_float and op in ("mul", "prelu")))
