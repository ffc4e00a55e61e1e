"""Checks a value from JSON against a type of format.py. Keys that the type lacks are a later release's."""

from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

Path = tuple[str | int, ...]

_keys_of = cache(get_type_hints)


def first_flaw(value: Any, kind: Any) -> Path | None:
    """The keys that lead to the first thing that is missing, or of another type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        flaws = [first_flaw(value, each) for each in arguments]
        return None if None in flaws else flaws[0]
    if is_typeddict(kind) and isinstance(value, dict):
        if missing := sorted(kind.__required_keys__ - value.keys()):
            return (missing[0],)
        parts: list[tuple[Any, Any, Any]] = [
            (key, value[key], own) for key, own in _keys_of(kind).items() if key in value
        ]
    elif origin and isinstance(value, dict if issubclass(origin, Mapping) else list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        parts = [(key, each, arguments[-1]) for key, each in items]
    else:
        return None if kind in (Any, type(value)) or (kind, type(value)) == (float, int) else ()
    for key, each, own in parts:
        # Most are plain, and a large file has half a million.
        if type(each) is not own and (flaw := first_flaw(each, own)) is not None:
            return (key, *flaw)
    return None
