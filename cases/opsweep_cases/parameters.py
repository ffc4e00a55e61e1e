"""The types of parameters. Each reads and spells its values in an id, and knows simpler ones."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from opsweep_cases.case import require
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.ids import read_integer, read_word
from opsweep_cases.literals import read_elements, spell_literal

REQUIRED: Any = object()
_MAX_RATIO_TERM = 2**15


@dataclass(frozen=True)
class Parameter:
    """Its values are numbers, words, tuples of these, or None, so they go into JSON as they are."""

    name: str
    _: KW_ONLY
    default: Any = REQUIRED  # an id leaves it out
    is_shared: bool = False  # by all the cases of a batch, since it settles their inputs or their dtypes

    def read(self, text: str) -> Any:
        """Raises CaseError."""
        raise NotImplementedError

    def spell(self, value: Any) -> str:
        return str(value)

    def from_onnx(self, value: Any) -> Any:
        """From an attribute or an input of a node. Raises CaseError."""
        return self.read(",".join(map(str, np.ravel(value).tolist())).lower())

    def simpler(self, value: Any) -> Iterable[Any]:
        return () if self.default is REQUIRED or self.is_shared else (self.default,)

    def nearby(self, value: Any) -> Iterable[Any]:
        """Those with which to test whether this value matters."""
        return ()


@dataclass(frozen=True)
class Integer(Parameter):
    def read(self, text: str) -> int:
        return read_integer(text, self.name)

    def from_onnx(self, value: Any) -> int:
        require(np.size(value) == 1, f"{self.name} is one number")
        return int(np.ravel(value)[0])

    def nearby(self, value: int | None) -> Iterable[int]:
        return () if value is None else (value - 1, value + 1)


@dataclass(frozen=True)
class Flag(Parameter):
    """0 or 1, as in ONNX."""

    def read(self, text: str) -> int:
        require(text in ("0", "1", "false", "true"), f"{self.name} is 0 or 1, not {text!r}")
        return int(text in ("1", "true"))

    def nearby(self, value: int) -> Iterable[int]:
        return (1 - value,)


@dataclass(frozen=True)
class Integers(Parameter):
    """Such as axes. An empty list is not the same as one that is left out, whose value is None."""

    def read(self, text: str) -> tuple[int, ...]:
        words = [] if text == "empty" else text.split(",")
        return tuple(read_integer(word, f"each of {self.name}") for word in words)

    def spell(self, value: tuple[int, ...]) -> str:
        return ",".join(map(str, value)) or "empty"

    def from_onnx(self, value: Any) -> tuple[int, ...]:
        return tuple(map(int, np.ravel(value).tolist()))

    def nearby(self, value: tuple[int, ...] | None) -> Iterable[tuple[int, ...]]:
        own = value or ()
        return [
            (*own[:at], new, *own[at + 1 :])
            for at, old in enumerate(own)
            for new in {old - 1, old + 1, 0} - {old}
        ]


@dataclass(frozen=True)
class Extents(Integers):
    """Integers that spell a shape."""


def float32(value: float) -> float:
    """As ONNX holds a float attribute."""
    return float(np.float32(value))


def _read_floats(words: Sequence[str], name: str) -> tuple[float, ...]:
    values = read_elements(words, "float32")
    require(bool(np.isfinite(values).all()), f"{name} must be finite")
    return tuple(values.tolist())


@dataclass(frozen=True)
class Float(Parameter):
    """Make its values, and its default, with `float32`."""

    def read(self, text: str) -> float:
        return _read_floats([text], self.name)[0]

    def spell(self, value: float) -> str:
        return spell_literal(np.array([value], np.float32))[0]


@dataclass(frozen=True)
class Floats(Parameter):
    """One or more of what a `Float` holds."""

    def read(self, text: str) -> tuple[float, ...]:
        return _read_floats(text.split(","), self.name)

    def spell(self, value: tuple[float, ...]) -> str:
        return ",".join(spell_literal(np.array(value, np.float32)))

    def from_onnx(self, value: Any) -> tuple[float, ...] | None:
        """Before opset 13, Resize leaves a list out by giving an empty one."""
        return super().from_onnx(value) if np.size(value) else None


@dataclass(frozen=True)
class Choice(Parameter):
    choices: tuple[str, ...]  # the simplest first

    def read(self, text: str) -> str:
        by_spelling = {self.spell(each): each for each in self.choices}
        return by_spelling[read_word(self.name, text, by_spelling)]

    def spell(self, value: str) -> str:
        return value.lower()

    def simpler(self, value: str) -> Iterable[str]:
        return self.choices[:1]

    def nearby(self, value: str) -> Iterable[str]:
        return [each for each in self.choices if each != value]


@dataclass(frozen=True)
class Dtype(Parameter):
    def read(self, text: str) -> str:
        return read_word(self.name, text, DTYPES)


@dataclass(frozen=True)
class Names(Parameter):
    """Some of the names in `default`, in their order there."""

    def read(self, text: str) -> tuple[str, ...]:
        names = tuple(read_word("input", word, self.default) for word in text.split(","))
        in_order = names == tuple(name for name in self.default if name in names)
        require(in_order, f"{self.name} names each once, in the order {self.spell(self.default)}")
        return names

    def spell(self, value: tuple[str, ...]) -> str:
        return ",".join(value)


def ratio_of(numerator: int, denominator: int = 1) -> float:
    """Engines keep scales in float32, and the rounding shows in their results."""
    return float(np.float32(numerator / denominator))


@lru_cache(maxsize=256)
def _terms(ratio: float) -> tuple[int, int]:
    return Fraction(ratio).limit_denominator(_MAX_RATIO_TERM).as_integer_ratio()


@dataclass(frozen=True)
class Ratio(Parameter):
    """Spelt as in 1:255, and held as the nearest float32."""

    def read(self, text: str) -> float:
        match = re.fullmatch(r"([0-9]+)(?::([0-9]+))?", text)
        terms = [int(term) for term in match.groups("1")] if match else [0]
        require(
            all(0 < term <= _MAX_RATIO_TERM for term in terms),
            f"{self.name} is a ratio of numbers from 1 to {_MAX_RATIO_TERM}, such as 1:255, not {text!r}",
        )
        ratio = ratio_of(*terms)
        require(ratio_of(*_terms(ratio)) == ratio, f"{self.name}={text} is too fine a ratio for float32")
        return ratio

    def spell(self, value: float) -> str:
        return ":".join(map(str, _terms(value))).removesuffix(":1")

    def simpler(self, value: float) -> Iterable[float]:
        return (1.0,)
