"""Reads a case id back into its case."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import repeat

from opsweep_cases.case import (
    AXIS_SPELLINGS,
    LAYOUTS,
    OPSETS,
    PLAIN,
    Case,
    CaseError,
    Literals,
    Params,
    Shape,
    Variant,
)
from opsweep_cases.case_list import id_prefix
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.graphs.nodes import MAX_INPUTS
from opsweep_cases.ids import Misspelt, read_integer, read_shapes, read_word
from opsweep_cases.operators import DATA_KINDS, OPERATORS, OPS
from opsweep_cases.spelling import nearest
from opsweep_cases.validate import validated

_MAX_ID_LENGTH = 2000
_LITERAL_KEYS = tuple(f"values{number}" for number in range(MAX_INPUTS))
_VARIANT_KEYS = ("layouts", "constants", "bounds", "params", "alias", "after", "axes", "opset")
_GENERAL_KEYS = ("data", *_VARIANT_KEYS, *_LITERAL_KEYS)

_Details = tuple[Params, str, Variant, Literals]  # with the kind of data
_Parsed = tuple[str, tuple[Shape, ...], _Details]  # with the configuration's text


def parse_case(text: str) -> Case:
    """A bad id raises CaseError, with a message of one line."""
    if len(text) > _MAX_ID_LENGTH:
        raise CaseError(f"bad case id {text[:40]!r}...: longer than {_MAX_ID_LENGTH} characters")
    plain = text.strip().removesuffix(",").lower()
    try:
        return _parse(plain)
    except Misspelt as error:
        raise CaseError(f"bad case id {text!r}: {error}; did you mean {_corrected(plain)!r}?") from None
    except CaseError as error:
        raise CaseError(f"bad case id {text!r}: {error}") from None


def parse_trusted(op: str, dtypes: tuple[str, ...], configurations: str) -> list[Case]:
    """`configurations` holds the texts of a CaseList, between spaces, and so needs no validating."""
    prefix = id_prefix(op, dtypes)
    parsed = _trusted_configurations(OPERATORS[op].configured_as, configurations)
    return [
        Case(prefix + text, op, shapes, dtypes, params, data, variant, literals)
        for text, shapes, (params, data, variant, literals) in parsed
    ]


# Batches that list the same configurations come one after another.
@lru_cache(maxsize=1)
def _trusted_configurations(op: str, configurations: str) -> list[_Parsed]:
    return list(map(_trusted_configuration, repeat(op), configurations.split()))


# Most other lists have many configurations in common.
@lru_cache(maxsize=1 << 14)
def _trusted_configuration(op: str, text: str) -> _Parsed:
    shapes, *segments = text.split("/")
    return text, read_shapes(shapes), _details(op, *segments)


def _corrected(text: str) -> str:
    for _ in range(10):
        try:
            return _parse(text).id
        except Misspelt as error:
            whole_word = rf"(?<![^/,+=:]){re.escape(error.word)}(?![^/,+=:])"
            text = re.sub(whole_word, error.better, text, count=1)
        except CaseError:
            break
    return text


def _parse(text: str) -> Case:
    segments = text.split("/")
    if len(segments) < 3:
        op = nearest(re.split(r"\W", text)[0], OPS)
        raise CaseError(
            f"an id reads op/dtype/shapes, as in add/float32/1x3,3x1; the nearest operator is {op!r}"
        )
    op = read_word("operator", segments[0], OPS)
    names = tuple(read_word("dtype", name, DTYPES) for name in segments[1].split(","))
    shapes = read_shapes(segments[2])
    dtypes = OPERATORS[op].read_dtypes(names, len(shapes))
    return validated(Case(text, op, shapes, dtypes, *_details(op, *segments[3:])))


@lru_cache(maxsize=1024)
def _details(op: str, *segments: str) -> _Details:
    """From what follows an id's shapes."""
    operator = OPERATORS[op]
    if "=" not in "".join(segments):
        return operator.read_params(segments, {}), "ordinary", PLAIN, ()
    unnamed = [segment for segment in segments if "=" not in segment]
    own_keys = operator.id_keys
    named = _named([segment for segment in segments if "=" in segment], own_keys)
    # An operator's own keys come first, so `axes` may be a parameter as well as a slice's variant.
    params = operator.read_params(unnamed, {key: named.pop(key) for key in list(named) if key in own_keys})
    data, variant = read_word("kind of data", named.get("data", "ordinary"), DATA_KINDS), _variant(named)
    literals = [(at, tuple(named[key].split(","))) for at, key in enumerate(_LITERAL_KEYS) if key in named]
    return params, data, PLAIN if variant == PLAIN else variant, tuple(literals)


def _named(segments: Sequence[str], own_keys: Sequence[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for segment in segments:
        key, _, value = segment.partition("=")
        if (key := read_word("key", key, (*own_keys, *_GENERAL_KEYS))) in named:
            raise CaseError(f"{key} is given twice")
        named[key] = value
    return named


def _variant(named: Mapping[str, str]) -> Variant:
    def items(key: str) -> list[str]:
        return named[key].split(",") if key in named else []

    def word(key: str, choices: Sequence[str]) -> str:
        return read_word(key, named[key], choices) if key in named else ""

    layouts = tuple(read_word("layout", each, LAYOUTS) for each in items("layouts"))
    return Variant(
        layouts=layouts if set(layouts) != {"c"} else (),
        constants=tuple(sorted({read_integer(number, "an input's number") for number in items("constants")})),
        runtime_bounds=bool(word("bounds", ("runtime",))),
        fed_params=bool(word("params", ("fed",))),
        alias=read_integer(named["alias"], "alias") if "alias" in named else None,
        after=read_shapes(named["after"]) if "after" in named else (),
        axes=word("axes", AXIS_SPELLINGS),
        opset=int(word("opset", list(map(str, OPSETS))) or 0),
    )
