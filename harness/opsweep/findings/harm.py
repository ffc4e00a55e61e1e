"""How much a failure matters, so that the findings stand in the order in which to read them."""

from opsweep.judging.severity import IMPRECISE, ROUNDING, SPECIAL
from opsweep.results.format import RANKS, Failure
from opsweep_cases.case import Case
from opsweep_cases.traits.of_cases import traits_of

SEVERE, REFUSAL, EDGE, SLIGHT = range(len(RANKS))

_HARMING_THE_PROCESS = ("crash", "memory", "timeout")
_REFUSING = ("error", "fallback")
# The other kinds of data are there for their values.
_EVERYDAY_DATA = ("ordinary", "fractions", "negative")


def is_everyday(case: Case) -> bool:
    return case.data in _EVERYDAY_DATA and not any(name.startswith("extreme_") for name in traits_of(case))


def harm_of(case: Case, failure: Failure) -> int:
    """A place in RANKS."""
    verdict, severity = failure["verdict"], failure.get("severity")
    if verdict in _HARMING_THE_PROCESS:
        return SEVERE
    if severity in (ROUNDING, IMPRECISE) and not _is_wrong_integer(case, failure):
        return SLIGHT
    if not is_everyday(case) or (severity == SPECIAL and failure.get("error_kind") in ("wide", "saturated")):
        return EDGE
    return REFUSAL if verdict in _REFUSING else SEVERE


def _is_wrong_integer(case: Case, failure: Failure) -> bool:
    """One off is a rounding only for a quantised code, which has 16 bits at most."""
    return failure.get("error_kind") == "off-by-one" and case.output_dtype.endswith(("32", "64"))
