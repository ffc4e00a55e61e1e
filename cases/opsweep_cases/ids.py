"""Writes case ids: `op/dtypes/shapes`, then any parameters, kind of data and variant."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from opsweep_cases.case import PLAIN, Shape, Variant
from opsweep_cases.slices import EXTREMES, MASKS, rows_of

MAX_SCALE_TERM = 2**15
_EXTREME_NAMES = {value: name for name, value in EXTREMES.items()}


def id_prefix(op: str, dtypes: Sequence[str]) -> str:
    return f"{op}/{spell_dtypes(op, dtypes)}/"


def spell_dtypes(op: str, dtypes: Sequence[str]) -> str:
    named = dtypes[1:] if op == "where" else dtypes
    return named[0] if len(set(named)) == 1 else ",".join(named)


@lru_cache(maxsize=4096)
def _spell_shape(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"


def spell_shapes(shapes: Sequence[Shape]) -> str:
    return ",".join(map(_spell_shape, shapes))


def spell_details(params: Mapping[str, Any], data: str, variant: Variant) -> str:
    """All of an id that follows its shapes."""
    parts = [""]
    if params:
        parts += _spell_params(params)
    if data != "ordinary":
        parts.append(f"data={data}")
    if variant is not PLAIN:
        parts += _spell_variant(variant)
    return "/".join(parts)


def spell_positions(positions: Iterable[tuple[int, ...]]) -> str:
    return ",".join(map(_spell_position, positions))


@lru_cache(maxsize=4096)
def _spell_position(position: tuple[int, ...]) -> str:
    bounds = ":".join(_EXTREME_NAMES.get(number) or str(number) for number in position[:3])
    return "+".join([bounds, *(word for word, bit in zip(MASKS, position[3:], strict=True) if bit)])


def _spell_params(params: Mapping[str, Any]) -> list[str]:
    if "steps" in params:
        return [_spell_params(step)[0] if "begin" in step else step["op"] for step in params["steps"]]
    if "begin" in params:
        return [spell_positions(rows_of(params))]
    return [_spell_named(*params.items())]


@lru_cache(maxsize=256)
def _spell_named(*items: tuple[str, Any]) -> str:
    return "/".join(f"{key}={spell_scale(value) if key.endswith('scale') else value}" for key, value in items)


@lru_cache(maxsize=256)
def spell_scale(scale: float) -> str:
    return str(Fraction(scale).limit_denominator(MAX_SCALE_TERM)).replace("/", ":")


@lru_cache(maxsize=1024)
def _spell_variant(variant: Variant) -> tuple[str, ...]:
    return tuple(_variant_segments(variant))


def _variant_segments(variant: Variant) -> Iterator[str]:
    if variant.layouts:
        yield "layouts=" + ",".join(variant.layouts)
    if variant.constants:
        yield "constants=" + ",".join(map(str, variant.constants))
    if variant.runtime_bounds:
        yield "bounds=runtime"
    if variant.alias is not None:
        yield f"alias={variant.alias}"
    if variant.after:
        yield "after=" + spell_shapes(variant.after)
    if variant.axes:
        yield f"axes={variant.axes}"
