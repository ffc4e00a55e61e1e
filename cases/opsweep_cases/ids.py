"""The pieces of a case id: `op/dtypes/shapes`, then any parameters, values, kind of data and variant."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from opsweep_cases.case import PLAIN, CaseError, Literals, Shape, Variant
from opsweep_cases.spelling import meant, nearest


class Misspelt(CaseError):
    def __init__(self, what: str, word: str, better: str) -> None:
        super().__init__(f"unknown {what} {word!r}")
        self.word = word
        self.better = better


def read_word(what: str, word: str, choices: Collection[str]) -> str:
    if name := meant(word, choices):
        return name
    raise Misspelt(what, word, nearest(word, choices))


def read_integer(text: str, what: str) -> int:
    if not re.fullmatch(r"-?[0-9]+", text):
        raise CaseError(f"{what} must be a whole number, not {text!r}")
    return int(text)


@lru_cache(maxsize=1 << 14)
def read_shapes(text: str) -> tuple[Shape, ...]:
    return tuple(map(_read_shape, text.split(",")))


@lru_cache(maxsize=4096)
def _read_shape(text: str) -> Shape:
    if text == "scalar":
        return ()
    if not re.fullmatch(r"[0-9]+(x[0-9]+)*", text):
        raise Misspelt("shape", text, "x".join(re.findall(r"[0-9]+", text)) or "scalar")
    return tuple(map(int, text.split("x")))


def spell_shapes(shapes: Sequence[Shape]) -> str:
    return ",".join(map(_spell_shape, shapes))


@lru_cache(maxsize=4096)
def _spell_shape(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"


def spell_details(params: Sequence[str], literals: Literals, data: str, variant: Variant) -> str:
    """All of an id that follows its shapes. The operator has spelt its params."""
    parts = ["", *params, *(f"values{number}={','.join(texts)}" for number, texts in literals)]
    if data != "ordinary":
        parts.append(f"data={data}")
    if variant is not PLAIN:
        parts += spell_variant(variant)
    return "/".join(parts)


@lru_cache(maxsize=1024)
def spell_variant(variant: Variant) -> tuple[str, ...]:
    return tuple(_variant_segments(variant))


def _variant_segments(variant: Variant) -> Iterator[str]:
    if variant.layouts:
        yield "layouts=" + ",".join(variant.layouts)
    if variant.constants:
        yield "constants=" + ",".join(map(str, variant.constants))
    if variant.runtime_bounds:
        yield "bounds=runtime"
    if variant.fed_params:
        yield "params=fed"
    if variant.alias is not None:
        yield f"alias={variant.alias}"
    if variant.after:
        yield "after=" + spell_shapes(variant.after)
    if variant.axes:
        yield f"axes={variant.axes}"
    if variant.opset:
        yield f"opset={variant.opset}"
