"""How much a failure matters, so that the findings stand in the order in which to read them."""

from math import prod

from opsweep.judging.severity import SLIGHT_SEVERITIES, SPECIAL
from opsweep.results.format import RANKS, Failure
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.literals import MAX_LITERAL_ELEMENTS
from opsweep_cases.parse import parse_case
from opsweep_cases.traits.of_cases import traits_of
from opsweep_references.unsettled import OF_OVERFLOW, overflows_midway, unsettled

SEVERE, REFUSAL, EDGE, SLIGHT = range(len(RANKS))

USUAL_DTYPES = ("float32", "int32")

_HARMING_THE_PROCESS = ("crash", "memory", "timeout")
_REFUSING = ("error", "fallback")
# The other kinds of data are there for their values.
_EVERYDAY_DATA = ("ordinary", "fractions", "negative")
_EXTREME = 2**31 - 1


def _extremes_of(case: Case) -> set[str]:
    traits = traits_of(case).items()
    return {
        name
        for name, value in traits
        if name.startswith("extreme_") or (isinstance(value, int) and value >= _EXTREME)
    }


def is_everyday(case: Case) -> bool:
    return case.data in _EVERYDAY_DATA and not _extremes_of(case)


def oddities_of(case: Case) -> set[str]:
    """What would make it a poor example of a fault that does not need that."""
    return _extremes_of(case) | (traits_of(case).keys() & {"empty", "empty_input"})


def harm_of(case: Case, failure: Failure) -> int:
    """A place in RANKS."""
    verdict, severity = failure["verdict"], failure.get("severity")
    if verdict in _HARMING_THE_PROCESS:
        return SEVERE
    # The largest float is one step from an infinity, and no rounding of it.
    is_clamped = failure.get("error_kind") == "saturated" and case.output_dtype in FLOATS
    if severity in SLIGHT_SEVERITIES and not (
        is_clamped or is_wrong_integer(case, failure.get("error_kind"))
    ):
        return SLIGHT
    if (
        not is_everyday(case)
        or is_clamped
        or (severity == SPECIAL and failure.get("error_kind") in ("wide", "saturated"))
    ):
        return EDGE
    return REFUSAL if verdict in _REFUSING else SEVERE


def harm_of_finding(smallest: Case, witness: Failure) -> int:
    """Shrinking may show that everyday data is enough, or spell values that overflow within a chain."""
    harm = harm_of(parse_case(witness["case"]), witness)
    # A larger one may hold an unusual value that its id cannot spell.
    if not smallest.literals and max(map(prod, smallest.shapes)) <= MAX_LITERAL_ELEMENTS:
        harm = min(harm, harm_of(smallest, witness))
    return max(harm, EDGE) if witness["verdict"] == "wrong-value" and overflows_midway(smallest) else harm


def unsettled_in(kind: str, case: Case, failure: Failure, harm: int) -> str:
    """What no specification says of it. A known failure's kind, where it has one, decides."""
    if kind:
        return "Its known failure says that no specification settles this." * (kind == "open")
    if harm == EDGE and overflows_midway(case):
        return OF_OVERFLOW
    is_float = case.output_dtype in FLOATS
    return "" if harm == SEVERE else unsettled(case.op, failure.get("error_kind", ""), is_float=is_float)


def is_wrong_integer(case: Case, error_kind: str | None) -> bool:
    """One off is a rounding only for a quantised code, which has 16 bits at most."""
    return error_kind == "off-by-one" and case.output_dtype.endswith(("32", "64"))
