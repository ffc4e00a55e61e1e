"""How a case failed, without all that differs from one case of a fault to the next."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from opsweep.judging.error_kinds import GROSS
from opsweep.text import gist
from opsweep.verdicts import Outcome
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parameters import Choice

_SOURCE_LINES = re.compile(r"\w+\.(?:cc|cpp|hpp|h|cu|rs):\d+")
_OPERATOR_NAMES = "|".join(name for op, each in OPERATORS.items() for name in (op, *each.onnx))
# In lower case, these say what went wrong more often than they name an operator other than the case's.
_EVERYDAY_WORDS = "shape|range|size|not|and|or|where|equal|less|greater|identity|sign"
# A word with a digit in it, the None in a number's place, a path or an operator's name.
_NUMBERS_AND_NAMES = re.compile(
    rf"\w*\d\w*|\bNone\b|\S*/\S*|\b(?!(?:{_EVERYDAY_WORDS})\b)(?i:{_OPERATOR_NAMES}|squared\w*)\b"
)
# How a damaged process dies is a matter of luck.
_HEAP_DAMAGE = re.compile(r"(free|malloc|realloc|munmap_chunk)\w*\(\)|corrupt|harms its process|heap")
_DAMAGE = re.compile(f"SIGSEGV|SIGBUS|{_HEAP_DAMAGE.pattern}")
_PARTICULARS = re.compile(
    r"""'[^']*'|"[^"]*"|\[[^\]]*\]|\([^()]*\)|\{[^}]*\}|\S*\d\S*|\S*/\S*"""
    rf"|\b(?:{_OPERATOR_NAMES}|squared\w*)\b",
    re.IGNORECASE,
)
_TELLING_WORDS = 3
_WORDS_OF_A_SIGNAL = 6  # the worker was killed by SIGABRT


class Symptom(NamedTuple):
    verdict: str
    detail: str  # the wording of an error, a crash or a fallback, or a wrong value's kind

    @property
    def is_telling(self) -> bool:
        """Whether it points at one place in a backend, as a bare "KeyError" or a gross error does not."""
        return (
            self.verdict == "fallback"
            or self.detail in ("wide", "narrowed")
            or len(self.detail.split()) >= _TELLING_WORDS + _WORDS_OF_A_SIGNAL * (self.verdict == "crash")
        )

    @property
    def is_vague(self) -> bool:
        """Whether two faults could easily share it by chance."""
        return self.detail in ("", GROSS, "special")


@cache
def _own_names(op: str) -> re.Pattern[str]:
    """The operator's, and those of its parameters' choices, as in same_upper or SameUpper."""
    choices = (name for each in OPERATORS[op].parameters if isinstance(each, Choice) for name in each.choices)
    spellings = [op, *(f"(?i:{each.replace('_', '_?')})" for each in choices)]
    return re.compile(rf"\b(?:{'|'.join(spellings)})\b")


@lru_cache(maxsize=4096)
def _wording(message: str, op: str) -> str:
    """Each word once, since a list is as long as the case's rank. The x of "2 x 3" is none."""
    words = re.findall(r"[A-Za-z_]{2,}", _NUMBERS_AND_NAMES.sub(" ", _own_names(op).sub("", message)))
    return " ".join(dict.fromkeys([*_SOURCE_LINES.findall(message), *words]))


def shared_phrase(messages: Sequence[str]) -> str:
    """The longest that they all hold, without what may differ from one case of a fault to the next."""
    parts = _PARTICULARS.split(messages[0][:600])
    phrases = [phrase.strip() for part in parts for phrase in re.findall(r"[A-Za-z][ -~]{4,79}", part)]
    return max((each for each in phrases if all(each in text for text in messages)), key=len, default="")


def shows_a_lasting_state(failure: Mapping[str, Any]) -> bool:
    """Whether it shows that on its backend, one case can change what a later one gives."""
    is_damage = failure["verdict"] == "crash" and _HEAP_DAMAGE.search(gist("crash", failure["message"]))
    return "needs_other_cases" in failure or bool(is_damage)


def is_damage(message: str) -> bool:
    """Whether a crash comes of stray memory, and so has no words of its own."""
    return bool(_DAMAGE.search(gist("crash", message)))


def has_one_kind(op: str, verdict: str) -> bool:
    """Whether one fault gives one symptom. A rewrite of a graph gives wrong values of several kinds."""
    return verdict != "wrong-value" or not OPERATORS[op].has_nodes


def fail_alike(op: str, verdict: str, message: str, outcome: Outcome) -> bool:
    """Whatever the kind of a wrong value."""
    return symptom_of(op, outcome.verdict, outcome.message) == symptom_of(op, verdict, message)


def symptom_of(op: str, verdict: str, message: str, error_kind: str = "") -> Symptom:
    if verdict == "fallback":
        # The layer that it names is the cause, even if an operator has that name too.
        return Symptom(verdict, " ".join(re.findall(r"\b[A-Za-z][A-Za-z\d]+\b", message)))
    is_worded = verdict == "error" or (verdict == "crash" and not is_damage(message))
    return Symptom(verdict, _wording(gist(verdict, message), op) if is_worded else error_kind)


def symptom_in(failure: Mapping[str, Any]) -> Symptom:
    return symptom_of(failure["op"], failure["verdict"], failure["message"], failure.get("error_kind", ""))
