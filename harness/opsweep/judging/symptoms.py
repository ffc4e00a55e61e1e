"""How a case failed, without all that differs from one case of a fault to the next."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from opsweep.judging.error_kinds import GROSS
from opsweep_cases.operators import OPERATORS

_SOURCE_LINES = re.compile(r"\w+\.(?:cc|cpp|hpp|h|cu):\d+")
_OPERATOR_NAMES = "|".join(name for op, each in OPERATORS.items() for name in (op, *each.onnx))
_PARTICULARS = re.compile(
    r"""'[^']*'|"[^"]*"|\[[^\]]*\]|\([^()]*\)|\{[^}]*\}|\S*\d\S*|\S*/\S*"""
    rf"|\b(?:{_OPERATOR_NAMES}|squared\w*)\b",
    re.IGNORECASE,
)
_TELLING_WORDS = 3


class Symptom(NamedTuple):
    verdict: str
    detail: str  # an error's wording, or a wrong value's kind

    @property
    def is_telling(self) -> bool:
        """Whether it points at one place in a backend, as a bare "KeyError" or a gross error does not."""
        return (
            self.verdict == "fallback"
            or self.detail in ("wide", "narrowed")
            or len(self.detail.split()) >= _TELLING_WORDS
        )

    @property
    def is_vague(self) -> bool:
        """Whether two faults could easily share it by chance."""
        return self.detail in ("", GROSS, "special")


@lru_cache(maxsize=4096)
def _wording(message: str) -> str:
    words = " ".join(re.findall(r"[A-Za-z_]+", _PARTICULARS.sub(" ", message)))[:200]
    return " ".join([*_SOURCE_LINES.findall(message)[:3], words])


def shared_phrase(messages: Sequence[str]) -> str:
    """The longest that they all hold, without what may differ from one case of a fault to the next."""
    parts = _PARTICULARS.split(messages[0][:600])
    phrases = [phrase.strip() for part in parts for phrase in re.findall(r"[A-Za-z][ -~]{4,79}", part)]
    return max((each for each in phrases if all(each in text for text in messages)), key=len, default="")


def symptom_of(verdict: str, message: str, error_kind: str = "") -> Symptom:
    return Symptom(verdict, _wording(message[:600]) if verdict == "error" else error_kind)


def symptom_in(failure: Mapping[str, Any]) -> Symptom:
    return symptom_of(failure["verdict"], failure["message"], failure.get("error_kind", ""))
