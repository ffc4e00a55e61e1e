"""Turns a pair of shapes into a form for any operator that broadcasts."""

from collections.abc import Iterable, Iterator
from zlib import crc32

from opsweep_cases.case import NO_PARAMS, PLAIN, Params, Shape, Variant
from opsweep_cases.families.shapes import fits_within
from opsweep_cases.form import Form
from opsweep_cases.operators import BINARY_SIGNATURES, SIGNATURES, Signature, arithmetic_add_outputs

CORE_OPS = (*BINARY_SIGNATURES, "where", "prelu")
BROADCASTING_OPS = (*CORE_OPS, "pixelwise_mul", "arithmetic_add")

Pair = tuple[Shape, Shape]


def signatures(ops: Iterable[str]) -> Iterator[tuple[str, Signature]]:
    return ((op, dtypes) for op in ops for dtypes in SIGNATURES[op])


def is_main(op: str, dtypes: Signature) -> bool:
    """Whether this is the dtype in which the operator gets every pattern."""
    return dtypes[-1] == ("int32" if op.startswith("bitwise") else "float32")


def style_of(op: str, dtypes: Signature) -> str:
    """Operators of one style share their forms."""
    if op == "arithmetic_add":
        return f"{op}:{arithmetic_add_outputs(dtypes)[0]}"
    return "binary" if op in BINARY_SIGNATURES else op


def forms_for(
    style: str, pairs: Iterable[Pair], data: str = "ordinary", variant: Variant = PLAIN
) -> list[Form]:
    op, _, out_dtype = style.partition(":")
    if op == "where":
        return [Form(_condition(pair), *pair, data=data, variant=variant) for pair in pairs]
    if op == "prelu":
        pairs = [(x, slope) for x, slope in pairs if fits_within(slope, x)]
    params = {
        "pixelwise_mul": Params(scale=1.0, overflow="wrap", rounding="to_zero"),
        "arithmetic_add": Params(overflow="wrap", out_dtype=out_dtype),
    }.get(op, NO_PARAMS)
    return [Form(*pair, params=params, data=data, variant=variant) for pair in pairs]


def _condition(pair: Pair) -> Shape:
    """Like one branch or the other, but not a lone element if that would hide a branch."""
    choices = [shape for shape in pair if set(shape) - {1}] or pair
    return choices[crc32(repr(pair).encode()) % len(choices)]
