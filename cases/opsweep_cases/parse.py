"""Reads a case id back into its case."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import repeat
from typing import Any

from opsweep_cases.case import (
    AXIS_SPELLINGS,
    DATA_KINDS,
    LAYOUTS,
    PLAIN,
    Case,
    CaseError,
    Params,
    Shape,
    Variant,
)
from opsweep_cases.case_list import CaseList
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.ids import MAX_SCALE_TERM, id_prefix, spell_scale
from opsweep_cases.operators import FLOAT_CHAIN_OPS, NAMED_PARAMS, OPS, OVERFLOWS, ROUNDINGS, scale_of
from opsweep_cases.slices import EXTREMES, MASKS, Position, slice_params
from opsweep_cases.spelling import meant, nearest
from opsweep_cases.validate import validate

_MAX_ID_LENGTH = 2000
_OPTIONAL_KEYS = ("data", "layouts", "constants", "bounds", "alias", "after", "axes")
_CHOICES = {"overflow": OVERFLOWS, "rounding": ROUNDINGS, "out_dtype": DTYPES}

# A configuration's text, its shapes, and its params, kind of data and variant.
_Parsed = tuple[str, tuple[Shape, ...], tuple[Params, str, Variant]]


class _Misspelt(CaseError):
    def __init__(self, what: str, word: str, better: str) -> None:
        super().__init__(f"unknown {what} {word!r}")
        self.word = word
        self.better = better


def parse_case(text: str) -> Case:
    return CaseList(*parse_parts(text))[0]


def parse_trusted(op: str, dtypes: tuple[str, ...], configurations: str) -> list[Case]:
    """`configurations` holds the texts of a CaseList, between spaces, and so needs no validating."""
    prefix = id_prefix(op, dtypes)
    # Only an operator that has params reads its configurations in a way of its own.
    reader = op if op in NAMED_PARAMS or op in ("strided_slice", "chain") else ""
    return [
        Case(prefix + text, op, shapes, dtypes, params, data, variant)
        for text, shapes, (params, data, variant) in _trusted_configurations(reader, configurations)
    ]


# Batches that list the same configurations come one after another.
@lru_cache(maxsize=1)
def _trusted_configurations(op: str, configurations: str) -> list[_Parsed]:
    if op == "strided_slice" and "=" not in configurations:
        return list(map(_plain_slice, configurations.split()))
    return list(map(_trusted_configuration, repeat(op), configurations.split()))


def _plain_slice(text: str) -> _Parsed:
    shape, _, positions = text.partition("/")
    return text, (_shape(shape),), (_slice(positions), "ordinary", PLAIN)


# Most other lists have many configurations in common.
@lru_cache(maxsize=1 << 14)
def _trusted_configuration(op: str, text: str) -> _Parsed:
    shapes, _, details = f"{text}/".partition("/")
    return text, _shapes(shapes), _details(op, details)


def parse_parts(text: str) -> tuple[str, tuple[str, ...], list[Configuration]]:
    """The arguments that make the case. A bad id raises CaseError, with a message of one line."""
    if len(text) > _MAX_ID_LENGTH:
        raise CaseError(f"bad case id {text[:40]!r}...: longer than {_MAX_ID_LENGTH} characters")
    plain = text.strip().removesuffix(",").lower()
    try:
        return _parse(plain)
    except _Misspelt as error:
        raise CaseError(f"bad case id {text!r}: {error}; did you mean {_corrected(plain)!r}?") from None
    except CaseError as error:
        raise CaseError(f"bad case id {text!r}: {error}") from None


def _corrected(text: str) -> str:
    for _ in range(10):
        try:
            return CaseList(*_parse(text))[0].id
        except _Misspelt as error:
            whole_word = rf"(?<![^/,+=]){re.escape(error.word)}(?![^/,+=])"
            text = re.sub(whole_word, error.better, text, count=1)
        except CaseError:
            break
    return text


def _parse(text: str) -> tuple[str, tuple[str, ...], list[Configuration]]:
    segments = text.split("/")
    if len(segments) < 3:
        op = nearest(re.split(r"\W", text)[0], OPS)
        raise CaseError(
            f"an id reads op/dtype/shapes, as in add/float32/1x3,3x1; the nearest operator is {op!r}"
        )
    op = _choose("operator", segments[0], OPS)
    names = tuple(_choose("dtype", name, DTYPES) for name in segments[1].split(","))
    shapes = _shapes(segments[2])
    if len(names) == 1:
        names = ("bool", *names * 2) if op == "where" else names * len(shapes)
    params, data, variant = _details(op, "".join(f"{segment}/" for segment in segments[3:]))
    configuration = Configuration(*shapes, params=params, data=data, variant=variant)
    validate(op, names, configuration)
    return op, names, [configuration]


@lru_cache(maxsize=1024)
def _details(op: str, text: str) -> tuple[Params, str, Variant]:
    """`text` is what follows an id's shapes, with a slash after each segment."""
    segments = text.split("/")[:-1]
    if "=" not in text:
        return _params(op, segments, {}), "ordinary", PLAIN
    named = _named([segment for segment in segments if "=" in segment], op)
    params = _params(op, [segment for segment in segments if "=" not in segment], named)
    data, variant = _choose("kind of data", named.get("data", "ordinary"), DATA_KINDS), _variant(named)
    return params, data, PLAIN if variant == PLAIN else variant


def _choose(what: str, word: str, choices: Collection[str]) -> str:
    if name := meant(word, choices):
        return name
    raise _Misspelt(what, word, nearest(word, choices))


def _shapes(text: str) -> tuple[Shape, ...]:
    return tuple(map(_shape, text.split(",")))


@lru_cache(maxsize=4096)
def _shape(text: str) -> Shape:
    if text == "scalar":
        return ()
    if not re.fullmatch(r"[0-9]+(x[0-9]+)*", text):
        raise _Misspelt("shape", text, "x".join(re.findall(r"[0-9]+", text)) or "scalar")
    return tuple(map(int, text.split("x")))


def _integer(text: str, what: str) -> int:
    if not re.fullmatch(r"-?[0-9]+", text):
        raise CaseError(f"{what} must be a whole number, not {text!r}")
    return int(text)


def _named(segments: list[str], op: str) -> dict[str, str]:
    named: dict[str, str] = {}
    for segment in segments:
        key, _, value = segment.partition("=")
        if (key := _choose("key", key, (*NAMED_PARAMS.get(op, ()), *_OPTIONAL_KEYS))) in named:
            raise CaseError(f"{key} is given twice")
        named[key] = value
    return named


def _params(op: str, unnamed: list[str], named: dict[str, str]) -> Params:
    if op == "strided_slice":
        if len(unnamed) != 1:
            raise CaseError(
                "a slice needs one list of positions, as in strided_slice/int8/2x3/1:2:1+shrink,0:2:1"
            )
        return _slice(unnamed[0])
    if op == "chain":
        if len(unnamed) != 2:
            raise CaseError("a chain needs two steps, as in chain/float32/2x3,scalar,scalar/pow/mul")
        return Params(steps=tuple(map(_step, unnamed)))
    if unnamed:
        raise CaseError(f"{op} takes nothing like {unnamed[0]!r}; shapes are joined by commas, as in 1x3,3x1")
    keys = NAMED_PARAMS.get(op, ())
    if missing := [key for key in keys if key not in named]:
        raise CaseError(f"{op} needs " + "".join(f"/{key}=..." for key in missing))
    return Params({key: _value(key, named[key]) for key in keys})


def _value(key: str, text: str) -> Any:
    if key in _CHOICES:
        return _choose(key, text, _CHOICES[key])
    if key.endswith("offset"):
        return _integer(text, key)
    ratio = re.fullmatch(r"([0-9]+)(?::([0-9]+))?", text)
    terms = [int(term) for term in ratio.groups("1")] if ratio else [0]
    if not all(0 < term <= MAX_SCALE_TERM for term in terms):
        raise CaseError(
            f"{key} must be a ratio of numbers from 1 to {MAX_SCALE_TERM}, such as 1:255, not {text!r}"
        )
    scale = scale_of(*terms)
    if scale_of(*map(int, f"{spell_scale(scale)}:1".split(":")[:2])) != scale:
        raise CaseError(f"{key}={text} is too fine a ratio for float32")
    return scale


def _step(text: str) -> Params:
    if ":" in text:
        return Params(op="strided_slice", **_slice(text))
    return Params(op=_choose("step", text, FLOAT_CHAIN_OPS))


def _slice(text: str) -> Params:
    return slice_params(list(map(_position, text.split(","))))


@lru_cache(maxsize=4096)
def _position(text: str) -> Position:
    bounds, *words = text.split("+")
    if bounds.count(":") != 2:
        raise CaseError(f"a slice position reads begin:end:stride and then any masks, not {text!r}")
    numbers = [EXTREMES.get(number) or _integer(number, "a slice bound") for number in bounds.split(":")]
    masks = {MASKS[_choose("mask", word, MASKS)]: 1 for word in words}
    return Position(*numbers, **masks)


def _variant(named: dict[str, str]) -> Variant:
    def items(key: str) -> list[str]:
        return named[key].split(",") if key in named else []

    layouts = tuple(_choose("layout", word, LAYOUTS) for word in items("layouts"))
    return Variant(
        layouts=layouts if set(layouts) != {"c"} else (),
        constants=tuple(sorted({_integer(number, "an input's number") for number in items("constants")})),
        runtime_bounds="bounds" in named and bool(_choose("bounds", named["bounds"], ("runtime",))),
        alias=_integer(named["alias"], "alias") if "alias" in named else None,
        after=tuple(map(_shape, items("after"))),
        axes=_choose("axes", named["axes"], AXIS_SPELLINGS) if "axes" in named else "",
    )
