"""Says how an output is wrong, where the data proves it.

A case is run on several seeds. An explanation counts only if it gives every element of every run.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from opsweep.elements import spell_element, spell_index
from opsweep.findings.budget import OutOfTime
from opsweep.findings.population import Population
from opsweep.findings.probe import Probe
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype
from opsweep_cases.operators import BINARY_SIGNATURES, ROUNDINGS
from opsweep_references import conventions as named
from opsweep_references import ulp
from opsweep_references.expectation import expect
from opsweep_references.reads import Maps
from opsweep_references.rules import Rule

_MAX_ELEMENTS = 5000

_SEEDS = 6
# A boolean proves one bit at a time.
_SEEDS_FOR_BOOLEANS = 32
_FEWEST_WRONG = 4
_MAX_READ_CANDIDATES = 200_000

_CONVENTIONS = {
    named.SATURATION: "saturated instead of wrapping",
    named.FLOOR_DIVISION: "the quotient was floored instead of truncated",
    named.FLUSHING: "subnormals were flushed to zero",
    named.OPEN_NAN_ORDER: "a NaN operand was dropped instead of propagated",
    named.REQUANTIZE_TO_EVEN: "ties were rounded to even instead of away from zero",
}


class Diagnosis(NamedTuple):
    kind: str  # equal for equal causes
    text: str
    # "arithmetic" names the computation, "place" the elements read or written, "operands" only a trigger.
    about: str
    op: str = ""  # of the case that proved it

    @property
    def is_about_place(self) -> bool:
        return self.about == "place"


class _Evidence(NamedTuple):
    """Every array has a row for each seed."""

    case: Case
    rule: Rule
    shape: tuple[int, ...]
    maps: Maps
    inputs: list[Array]
    operands: list[Array]
    actual: Array
    wrong: Array

    def explained_by(self, rule: Rule, operands: Sequence[Array] | None = None) -> bool:
        flat = [values.ravel() for values in operands or self.operands]
        return not rule.wrong(flat, self.actual.ravel()).size

    def equals(self, values: Array) -> bool:
        return bool(((values == self.actual) | ((values != values) & (self.actual != self.actual))).all())


def diagnose_some(population: Population, rows: Array, probe: Probe) -> Diagnosis | None:
    """Tries a small case, which reads best, and then one with enough elements to rule chance out."""
    sizes = population.elements[rows]
    rows, sizes = rows[sizes <= _MAX_ELEMENTS], sizes[sizes <= _MAX_ELEMENTS]
    if not len(rows):
        return None
    samples = [rows[np.argmin(np.abs(np.log((sizes + 1) / target)))] for target in (8, 1000)]
    try:
        return next(
            filter(None, (diagnose(probe, population.case(row)) for row in dict.fromkeys(samples))), None
        )
    except OutOfTime:
        return None


def diagnose(probe: Probe, case: Case) -> Diagnosis | None:
    """Raises OutOfTime."""
    evidence = _gather(probe, case)
    if evidence is None:
        return None
    with np.errstate(all="ignore"):
        if len(evidence.inputs) > 1 and evidence.wrong.sum() >= _FEWEST_WRONG:
            # The explanations come simplest first, and any that fits gives these very outputs.
            for text in _arithmetic(evidence):
                return Diagnosis(text, text, "arithmetic", case.op)
        found = _misread(evidence) or _untouched(evidence) or _odd_operands(evidence)
    return found and found._replace(op=case.op)


def _gather(probe: Probe, case: Case) -> _Evidence | None:
    reads, dtype, rule_op, rule_params = expect(
        case.op, case.shapes, case.dtypes, case.params, probe.in_force(case)
    )
    if not 0 < reads.size <= _MAX_ELEMENTS or max(map(prod, case.shapes)) > _MAX_ELEMENTS:
        return None
    maps = reads.between(0, reads.size)
    runs = []
    for number in range(_SEEDS_FOR_BOOLEANS if dtype == "bool" else _SEEDS):
        runs.append(probe.run(case, probe.seed + number))
        if runs[-1].outcome.verdict not in ("pass", "wrong-value"):
            return None
    if all(outcome.verdict == "pass" for _, outcome in runs):
        return None
    rule = Rule(rule_op, rule_params, runs[0].batch.conventions)
    inputs = [np.stack(columns) for columns in zip(*(batch.inputs.columns for batch, _ in runs), strict=True)]
    operands = [values[:, index_map] for values, index_map in zip(inputs, maps, strict=True)]
    actual = rule.result([values.ravel() for values in operands]).reshape(len(runs), -1).copy()
    wrong = np.zeros(actual.shape, bool)
    for row, (_, outcome) in enumerate(runs):
        if outcome.actual is not None:
            actual[row], wrong[row, outcome.wrong] = outcome.actual, True
    return _Evidence(case, rule, reads.shape, maps, inputs, operands, actual, wrong)


def _arithmetic(evidence: _Evidence) -> Iterator[str]:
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
        and len({each.tobytes() for each in evidence.actual[evidence.wrong]}) < _FEWEST_WRONG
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


def _other_quotients(evidence: _Evidence) -> Iterator[str]:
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
    return op in ("equal", "greater", "less")


def _narrowed(evidence: _Evidence) -> Iterator[str]:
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
            if (evidence.wrong & fits).sum() < _FEWEST_WRONG:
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


def _operand_names(case: Case) -> Sequence[str]:
    names = {"where": ("condition", "a", "b"), "prelu": ("x", "slope"), "quantized_prelu": ("x", "slope")}
    if case.op == "laplacian_reconstruct":
        return ["image", *(f"level{number}" for number in range(len(case.shapes) - 1))]
    return names.get(case.op, "abc" if len(case.shapes) > 1 else "x")


def _misread(evidence: _Evidence) -> Diagnosis | None:
    """The input elements that give one wrong output on every seed, if just one set of them does."""
    position = int(np.argmax(evidence.wrong.sum(axis=0) >= evidence.wrong.sum(axis=0).max() * 0.5))
    actual = evidence.actual[:, position]
    if evidence.wrong[:, position].sum() < _FEWEST_WRONG or len(np.unique(actual)) < 2:
        return None
    right = [int(index_map[position]) for index_map in evidence.maps]
    everywhere = [range(values.shape[1]) for values in evidence.inputs]
    one_moved = [
        [*[[i] for i in right[:k]], everywhere[k], *[[i] for i in right[k + 1 :]]] for k in range(len(right))
    ]
    for searches in (one_moved, [everywhere]):
        affordable = [choices for choices in searches if prod(map(len, choices)) <= _MAX_READ_CANDIDATES]
        found = [reads for choices in affordable for reads in _reads_that_fit(evidence, position, choices)]
        if len(found) == 1:
            case = evidence.case
            moved = zip(_operand_names(case), case.shapes, found[0], right, strict=False)
            parts = [
                f"{n}{spell_index(used, s)}, not {n}{spell_index(due, s)}"
                for n, s, used, due in moved
                if used != due
            ]
            text = f"in {case.id}, output {spell_index(position, evidence.shape)} used {', and '.join(parts)}"
            return Diagnosis("misread", text, "place")
        if found:
            break
    return None


def _reads_that_fit(evidence: _Evidence, position: int, choices: Sequence[Sequence[int]]) -> list[list[int]]:
    reads = np.stack(np.meshgrid(*choices, indexing="ij"), axis=-1).reshape(-1, len(choices))
    for seed, actual in enumerate(evidence.actual[:, position : position + 1]):
        operands = [values[seed, reads[:, operand]] for operand, values in enumerate(evidence.inputs)]
        reads = np.delete(reads, evidence.rule.wrong(operands, actual.repeat(len(reads))), axis=0)
    fitting: list[list[int]] = reads.tolist()
    return fitting


def _untouched(evidence: _Evidence) -> Diagnosis | None:
    """Elements that hold one value whatever the inputs are."""
    places = np.asarray(evidence.wrong.any(axis=0))
    values = np.ascontiguousarray(evidence.actual[:, places])
    bits = values.view(f"u{values.itemsize}")
    if (
        evidence.wrong.any(axis=1).sum() < _FEWEST_WRONG
        or (bits != bits[0, 0]).any()
        or evidence.case.data != "ordinary"
    ):
        return None
    width = evidence.shape[-1] if evidence.shape else 1
    rows, tail = places.reshape(-1, width), int(places.sum())
    if places.all():
        which = "all elements"
    elif len(rows) > 1 and (rows == rows[0]).all() and rows[0, -rows[0].sum() :].all():
        which = f"the last {rows[0].sum()} elements of each row"
    else:
        which = f"the last {tail} elements" if places[-tail:].all() else f"{tail} elements"
    text = f"in {evidence.case.id}, {which} are {spell_element(values[0, :1])} whatever the inputs"
    return Diagnosis("constant", text, "place")


_ODDITIES: dict[str, Callable[[Array], Array]] = {
    "NaN": np.isnan,
    "infinite": np.isinf,
    "NaN or infinite": lambda values: ~np.isfinite(values),
    "zero": lambda values: values == 0,
}


def _odd_operands(evidence: _Evidence) -> Diagnosis | None:
    if evidence.case.data != "special" or evidence.wrong.sum() < 3 * _FEWEST_WRONG:
        return None
    floats = [values.astype(np.float64) for values in evidence.operands if values.dtype != bool]
    for name, test in _ODDITIES.items():
        odd = np.asarray(np.logical_or.reduce([test(values) for values in floats]))
        # Only if most elements are not like that could the claim have been false.
        if odd[evidence.wrong].all() and odd.mean() < 0.5:
            return Diagnosis(name, f"wrong only where an operand is {name}", "operands")
    return None
