"""Looks for another computation that gives every element of a wrong output."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opsweep.findings.diagnosis.evidence import FEWEST_WRONG, Evidence
from opsweep_cases.case import Case, Params
from opsweep_cases.definition import Values
from opsweep_cases.dtypes import FLOATS, numpy_dtype
from opsweep_cases.operators import OPERATORS, SIGNATURES, dtype_of, main_dtype, output_shape
from opsweep_cases.parameters import Choice, Flag, Float
from opsweep_cases.validate import valid_among
from opsweep_references import conventions as named
from opsweep_references.conventions import InForce
from opsweep_references.operators import REFERENCES
from opsweep_references.reference import SWAPPED, Mistake

_CONVENTIONS = {
    named.SATURATION: "saturated instead of wrapping",
    named.FLOOR_DIVISION: "the quotient was floored instead of truncated",
    named.FLUSHING: "subnormals were flushed to zero",
    named.OPEN_NAN_ORDER: "a NaN operand was dropped instead of propagated",
    named.REQUANTIZE_TO_EVEN: "ties were rounded to even instead of away from zero",
}


def own_mistakes(case: Case, conventions: InForce) -> list[Mistake]:
    """Those that its reference names, and then each parameter's being misread."""
    reference = REFERENCES[case.op]
    misread = (reference.as_mistake(text, params, conventions) for text, params in _other_params(case))
    return [*reference.mistakes(case.dtypes, case.params, conventions), *misread]


def _other_params(case: Case) -> Iterator[tuple[str, Values]]:
    for each in OPERATORS[case.op].parameters:
        own = case.params[each.name]
        if each.is_shared or not isinstance(each, Choice | Flag | Float):
            continue
        for value in dict.fromkeys((*each.simpler(own), *each.nearby(own))):
            other = replace(case, params=Params({**case.params, each.name: value}))
            if value != own and any(output_shape(one) == output_shape(case) for one in valid_among([other])):
                text = f"it ran as with {each.name}={each.spell(value)}"
                yield f"{each.name} was ignored" if value == each.default else text, other.params


def named_mistakes(evidence: Evidence) -> list[Mistake]:
    """The case's own, and then each convention that the backend might follow unsaid."""
    case, reference, conventions = evidence.case, evidence.reference, evidence.conventions
    unsaid = (
        reference.as_mistake(text, case.params, {**conventions, name: 0}, is_plain=True)
        for name, text in _CONVENTIONS.items()
    )
    return [*own_mistakes(case, conventions), *unsaid]


def other_computations(evidence: Evidence) -> Iterator[str]:
    mistakes = named_mistakes(evidence)
    yield from (each.text for each in mistakes if each.is_plain and evidence.explained_by(each))
    others = (each.text for each in mistakes if not each.is_plain and evidence.explained_by(each))
    if evidence.actual.dtype == bool:
        # An output that is always true is no inversion, even where false is always due.
        if evidence.wrong.all() and evidence.actual.any() and not evidence.actual.all():
            # Without ties, this is also what swapped operands give, and nothing tells the two apart.
            yield "every result is inverted" + ", as if the operands were swapped" * (SWAPPED in others)
    # Any computation at all would explain outputs that are all NaN, or all 1.
    elif len({each.tobytes() for each in evidence.actual[evidence.wrong]}) < FEWEST_WRONG:
        return
    yield from others
    if not evidence.case.params:
        yield from _narrowed(evidence)


def _narrowed(evidence: Evidence) -> Iterator[str]:
    case, own = evidence.case, dtype_of(evidence.case)
    taken = {main_dtype(case.op, dtypes) for dtypes in SIGNATURES[case.op]} - {own}
    for name in ["float64", "float32", "float16", "bfloat16"] + ["int32", "int16"] * (own not in FLOATS):
        dtype = numpy_dtype(name)
        if name not in taken or dtype.itemsize > numpy_dtype(own).itemsize:
            continue
        runs = (
            [each if each.dtype == bool else each.astype(dtype) for each in run] for run in evidence.inputs
        )
        result = np.stack(
            [evidence.reference.expect(run, case.params, evidence.conventions).nominal for run in runs]
        )
        # A float too large for an integer type converts to whatever the processor likes.
        if own not in FLOATS and name in FLOATS and result.dtype != bool:
            fits = np.abs(result.astype(np.float64)) < np.iinfo(own).max
            if (evidence.wrong & fits).sum() < FEWEST_WRONG:
                continue
            result = np.where(fits, result.astype(own), evidence.actual)
        if evidence.equals(result.astype(evidence.actual.dtype)):
            yield f"computed through {name}"
