"""Looks for another computation that gives every element of a wrong output."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opsweep.findings.diagnosis.evidence import FEWEST_WRONG, Evidence
from opsweep_cases.dtypes import FLOATS, numpy_dtype
from opsweep_cases.operators import BINARY_SIGNATURES, COMPARISONS, ROUNDINGS
from opsweep_references import conventions as named
from opsweep_references import ulp

_CONVENTIONS = {
    named.SATURATION: "saturated instead of wrapping",
    named.FLOOR_DIVISION: "the quotient was floored instead of truncated",
    named.FLUSHING: "subnormals were flushed to zero",
    named.OPEN_NAN_ORDER: "a NaN operand was dropped instead of propagated",
    named.REQUANTIZE_TO_EVEN: "ties were rounded to even instead of away from zero",
}


def other_computations(evidence: Evidence) -> Iterator[str]:
    case, rule, operands = evidence.case, evidence.rule, evidence.operands
    if case.op == "div":
        yield from _other_quotients(evidence)
    for convention, text in _CONVENTIONS.items():
        if evidence.explained_by(replace(rule, conventions={**rule.conventions, convention: 0})):
            yield text
    for key, choices in (("overflow", ("wrap", "saturate")), ("rounding", ROUNDINGS)):
        for choice in choices if key in rule.params else ():
            if evidence.explained_by(replace(rule, params={**rule.params, key: choice})):
                overflows = {
                    "wrap": "wrapped instead of saturating",
                    "saturate": "saturated instead of wrapping",
                }
                yield overflows.get(choice, f"rounded {choice} instead of {rule.params[key]}")
    if evidence.actual.dtype == bool and evidence.wrong.all():
        # Without ties, this is also what swapped operands give, and nothing tells the two apart.
        yield "every result is inverted" + ", as if the operands were swapped" * (case.op != "equal")
    # Any computation at all would explain outputs that are all NaN, or all 1.
    if (
        evidence.actual.dtype != bool
        and len({each.tobytes() for each in evidence.actual[evidence.wrong]}) < FEWEST_WRONG
    ):
        return
    swapped = [*operands[:-2], operands[-1], operands[-2]]
    if len(set(case.dtypes[-2:])) == 1 and evidence.explained_by(rule, swapped):
        yield "operands swapped"
    if case.op in BINARY_SIGNATURES or case.op == "prelu":
        for op, signatures in BINARY_SIGNATURES.items():
            same_type = case.dtypes in signatures and op != "div" and _gives_bool(op) == _gives_bool(case.op)
            if same_type and evidence.explained_by(replace(rule, op=op)):
                yield f"computed {op} instead"
    yield from _narrowed(evidence)


def _other_quotients(evidence: Evidence) -> Iterator[str]:
    dtype, (a, b) = evidence.actual.dtype, evidence.operands
    if not ulp.is_float(dtype):
        if evidence.equals(np.rint(a / b).astype(dtype)):
            yield "the quotient was rounded to nearest instead of truncated"
        return
    # Engines round a right quotient in many ways, so there the product need only be right too.
    product = (a * (1 / b).astype(dtype)).astype(dtype)
    wrong = evidence.rule.wrong([a.ravel(), b.ravel()], product.ravel())
    if np.array_equal(wrong, np.flatnonzero(evidence.wrong)) and evidence.equals(
        np.where(evidence.wrong, product, evidence.actual)
    ):
        yield "multiplied by the divisor's reciprocal"


def _gives_bool(op: str) -> bool:
    return op in COMPARISONS


def _narrowed(evidence: Evidence) -> Iterator[str]:
    case, rule, operands = evidence.case, evidence.rule, evidence.operands
    if rule.params:
        return
    own = case.dtypes[-1]
    narrower = ["float64", "float32", "float16", "bfloat16"] + ["int32", "int16"] * (own not in FLOATS)
    for name in narrower:
        dtype = numpy_dtype(name)
        if (
            name == own
            or dtype.itemsize > numpy_dtype(own).itemsize
            or (case.op.startswith("bit") and name in FLOATS)
        ):
            continue
        cast = [values if values.dtype == bool else values.astype(dtype) for values in operands]
        result = rule.result([values.ravel() for values in cast]).reshape(evidence.actual.shape)
        # A float too large for an integer type converts to whatever the processor likes.
        if own not in FLOATS and name in FLOATS and result.dtype != bool:
            fits = np.abs(result.astype(np.float64)) < np.iinfo(own).max
            if (evidence.wrong & fits).sum() < FEWEST_WRONG:
                continue
            result = np.where(fits, result.astype(own), evidence.actual)
        if evidence.equals(result.astype(evidence.actual.dtype)):
            yield f"computed through {name}"
    if own in FLOATS and own != "float64" and case.op in ("add", "sub", "mul"):
        exact = rule.result([values.astype(np.float64).ravel() for values in operands]).reshape(
            evidence.actual.shape
        )
        nearest = exact.astype(numpy_dtype(own))
        steps, outward = ulp.ordinal(nearest), np.sign(ulp.ordinal(nearest))
        inner, outer = (ulp.from_ordinal(steps + sign * outward, nearest.dtype) for sign in (-1, 1))
        if evidence.equals(np.where(np.abs(nearest.astype(np.float64)) > np.abs(exact), inner, nearest)):
            yield "rounded toward zero instead of to nearest"
        is_tie = nearest.astype(np.float64) + outer.astype(np.float64) == 2 * exact
        if evidence.equals(np.where(is_tie & np.isfinite(exact), outer, nearest)):
            yield "ties were rounded away from zero instead of to even"
