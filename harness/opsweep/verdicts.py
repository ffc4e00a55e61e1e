"""The verdicts that a case can get, and the output that it gets them for."""

from dataclasses import dataclass
from typing import NamedTuple

from opsweep_cases.case import Shape
from opsweep_cases.dtypes import Array

FAILING = ("wrong-value", "wrong-shape", "wrong-dtype", "memory", "error", "crash", "timeout", "fallback")
VERDICTS = ("pass", *FAILING, "unsupported", "skipped")
# Among a group's saved verdicts, this holds the place of a case that a budget left out.
UNCHOSEN = "unchosen"


class Output(NamedTuple):
    """What a worker says of a tensor that it sends."""

    dtype: str
    shape: Shape
    nbytes: int
    ran_on: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Outcome:
    verdict: str
    message: str = ""
    needs_other_cases: bool = False  # alone, it passes or fails in another way
    actual: Array | None = None  # a wrong-value output, flat
    wrong: Array | None = None  # the positions in it that are wrong
    error_kind: str = ""  # see error_kinds.py
    followed_by: tuple[str, ...] | None = None  # of a case that harms its process: the ids up to its death
    needs_heap_check: bool = False
    severity: str = ""  # of a wrong value; see severity.py

    @property
    def fails(self) -> bool:
        return self.verdict in FAILING


# How the reason starts for a case that was skipped through a mistake of ours.
ADAPTER_FAILED = "opsweep's own adapter failed"

PASS = Outcome("pass")
UNDECLARED = Outcome("unsupported", "it is not among its supported_operators")
