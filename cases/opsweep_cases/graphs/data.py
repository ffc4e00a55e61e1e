"""A graph's data: small, so that nothing saturates, and inside the domain of each node that it reaches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from opsweep_cases.case import Case, Signature
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.graphs.nodes import node_operators
from opsweep_cases.graphs.tensors import Tensor, in_order, outputs_of


class Domain(NamedTuple):
    """Magnitudes go from `lowest` to 16 times that."""

    lowest: float = 1 / 8
    is_positive: bool = False


_POSITIVE, _BELOW_ONE = Domain(is_positive=True), Domain(1 / 16)
_DOMAINS = {
    **{(op, 0): _POSITIVE for op in ("sqrt", "log", "reduce_log_sum")},
    **{(op, 0): _BELOW_ONE for op in ("asin", "acos", "atanh")},
    **{(op, 1): Domain(1 / 128, True) for op in ("quantize_linear", "dequantize_linear")},
    ("acosh", 0): Domain(2, True),
    ("batch_normalization", 4): _POSITIVE,
}
_NEVER_NEGATIVE = {
    *("abs", "exp", "cosh", "sigmoid", "hard_sigmoid", "softplus", "softmax", "squared_diff"),
    *("reduce_l1", "reduce_l2", "reduce_sum_square"),
}
_MAY_TURN_NEGATIVE = {
    *("sub", "neg", "log", "log_softmax", "reduce_log_sum", "cos", "tan", "dequantize_linear"),
    *(f"{name}_normalization" for name in ("layer", "batch", "instance")),
}
_DIVISIONS = ("div", "mod", "floor_div")
_INTEGER_BITS, _WEIGHT_BITS = 5, 6


def tied_operands(tensor: Tensor) -> Iterator[int]:
    """Those on which most values are undefined. They must be inputs, and get their operator's own data."""
    for at, name in enumerate(node_operators()[tensor.op].inputs[: len(tensor.operands)]):
        is_integer = tensor.dtype not in FLOATS and tensor.op in (*_DIVISIONS, "pow", "bit_shift")
        if name == "indices" or tensor.op == "range" or (is_integer and at == 1):
            yield at


def _whole_exponent(power: Tensor) -> int | None:
    exponents = {float(text) for text in power.operands[1].literal}
    return int(max(exponents)) if len(exponents) == 1 and max(exponents).is_integer() else None


def _domain_of(tensor: Tensor, at: int) -> Domain | None:
    is_root = tensor.op == "pow" and at == 0 and _whole_exponent(tensor) is None
    is_unsigned = tensor.op == "cast" and tensor.dtype.startswith("uint")
    return _POSITIVE if is_root or is_unsigned else _DOMAINS.get((tensor.op, at))


def _is_never_negative(tensor: Tensor) -> bool:
    if tensor.op == "pow":
        return _whole_exponent(tensor) in (-2, 2, 4)
    return tensor.op in _NEVER_NEGATIVE or (tensor.op == "mul" and len(set(tensor.operands)) == 1)


def is_within_domains(nodes: Sequence[Tensor]) -> bool:
    """Whether inputs that lie in a node's domain still do when they reach it, and no divisor is 0."""
    domains = ((operand, _domain_of(each, at)) for each in nodes for at, operand in enumerate(each.operands))
    divisors: Iterator[Tensor] = (
        each.operands[-1] for each in nodes if each.op in (*_DIVISIONS, "reciprocal")
    )
    divisors = chain(divisors, (each.operands[0] for each in nodes if each.op == "pow"))
    return all(_keeps(each, domain) for each, domain in domains if domain) and not any(
        map(_is_zero, divisors)
    )


def _is_zero(tensor: Tensor) -> bool:
    factors = tensor.operands[: {"mul": 2, "div": 1}.get(tensor.op, 0)]
    return {*tensor.literal} == {"0"} or any(map(_is_zero, factors))


def _keeps(tensor: Tensor, domain: Domain) -> bool:
    if not tensor.op:
        return not any(text.startswith("-") for text in tensor.literal)
    if _is_zero(tensor):
        return False
    if domain == _POSITIVE and _is_never_negative(tensor):
        return True
    if domain == _POSITIVE:
        keeps = tensor.op not in _MAY_TURN_NEGATIVE
    else:
        keeps = node_operators()[tensor.op].kind in ("movement", "slices", "indexing")
    return keeps and all(_keeps(each, domain) for each in tensor.operands if each.dtype in FLOATS)


class _Needs(NamedTuple):
    """By the number of an input."""

    domains: dict[int, Domain]
    tied: dict[int, tuple[Tensor, int]]  # the node, and which of its operands the input is
    has_codes: bool


@lru_cache(maxsize=4096)
def _needs(configuration: Configuration, dtypes: Signature) -> _Needs:
    case = Case("", "graph", configuration.shapes, dtypes, configuration.params)
    tensors = in_order(outputs_of(replace(case, literals=configuration.literals)))
    nodes, domains = [each for each in tensors if each.op], dict[Tensor, Domain]()
    for each in reversed(nodes):
        inherited = domains.get(each)
        if inherited == _POSITIVE and _is_never_negative(each):
            inherited = None
        for at, operand in enumerate(each.operands):
            if domain := _domain_of(each, at) or inherited:
                domains.setdefault(operand, domain)
    return _Needs(
        {each.number: domain for each, domain in domains.items() if not each.op},
        {each.operands[at].number: (each, at) for each in nodes for at in tied_operands(each)},
        any(each.op == "dequantize_linear" for each in nodes),
    )


def graph_data(draw: Draw) -> Array:
    cases = [(_needs(each, tuple(draw.source.dtypes)), span) for each, span in draw.tensors()]
    if draw.dtype == "bool":
        return ordinary.plain(draw)
    is_float = draw.dtype in FLOATS
    values = ordinary.floats(draw, Domain().lowest) if is_float else _integers(draw, _INTEGER_BITS)
    # Weights of seven bits keep a pair of products within 16 bits, which x86 without VNNI needs.
    codes = values if is_float else _integers(draw, _WEIGHT_BITS if draw.operand else ordinary.MODEST_BITS)
    seeds = draw.case_noise(0)
    for needs, span in cases:
        if draw.operand in needs.tied:
            values[span] = _own_data(*needs.tied[draw.operand], int(seeds[span.start]))[draw.index[span]]
        elif needs.has_codes and not is_float:
            values[span] = codes[span]
        elif domain := needs.domains.get(draw.operand):
            scaled = values[span] * (domain.lowest / Domain().lowest if is_float else 1)
            values[span] = np.abs(scaled) if domain.is_positive else scaled
    return values


def _integers(draw: Draw, bits: int) -> Array:
    """None is 0, which would hide its neighbour in a product."""
    values = ordinary.integers(draw, bits)
    return np.where(values == 0, values.dtype.type(2**_INTEGER_BITS), values)


def _own_data(tensor: Tensor, operand: int, seed: int) -> Array:
    # Imported late, since it needs the registry.
    from opsweep_cases.data.inputs import Inputs

    shapes, dtypes = zip(*((each.shape, each.dtype) for each in tensor.operands), strict=True)
    return Inputs([Case("", tensor.op, shapes, dtypes, tensor.params)], seed).flat(0, operand)
