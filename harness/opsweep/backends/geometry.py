"""Slices and strides as backends work them out, apart from the references that judge them."""

from collections.abc import Mapping
from functools import lru_cache
from types import EllipsisType
from typing import Any, NamedTuple

from opsweep_cases.case import Shape
from opsweep_cases.slices import rows_of

IndexItem = slice | int | EllipsisType | None


class View(NamedTuple):
    """A tensor's place in flat memory, counted in elements."""

    shape: Shape
    strides: tuple[int, ...]
    start: int = 0


def python_index(params: Mapping[str, Any]) -> tuple[IndexItem, ...]:
    """The slice as it would stand between square brackets."""
    return tuple(map(_index_item, rows_of(params)))


@lru_cache(maxsize=1 << 12)
def _index_item(row: tuple[int, ...]) -> IndexItem:
    begin, end, stride, begin_mask, end_mask, ellipsis, new_axis, shrink = row
    if ellipsis or new_axis:
        return ... if ellipsis else None
    return begin if shrink else slice(None if begin_mask else begin, None if end_mask else end, stride)


def spell_slice(params: Mapping[str, Any]) -> str:
    """As Python source, with its brackets."""

    def spell(item: IndexItem) -> str:
        if not isinstance(item, slice):
            return "..." if item is ... else str(item)
        parts = (item.start, item.stop) if item.step == 1 else (item.start, item.stop, item.step)
        return ":".join("" if part is None else str(part) for part in parts)

    return f"[{', '.join(map(spell, python_index(params))) or '()'}]"


@lru_cache(maxsize=1 << 12)
def contiguous(shape: Shape) -> View:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return View(shape, tuple(strides))


def sliced(view: View, params: Mapping[str, Any]) -> View:
    """Slicing moves the start and changes the strides, and touches no data."""
    index = python_index(params)
    untouched = len(view.shape) - len(index) + index.count(None) + index.count(...)
    axes = zip(view.shape, view.strides)  # noqa: B905  `strict` is slow
    start = view.start
    kept: list[tuple[int, int]] = []
    for item in index:
        if item is None:
            kept.append((1, 0))
        elif item is ...:
            kept += [next(axes) for _ in range(untouched)]
        elif isinstance(item, slice):
            extent, stride = next(axes)
            taken = range(extent)[item]
            start += taken.start * stride
            kept.append((len(taken), taken.step * stride if len(taken) > 1 else 0))
        else:
            extent, stride = next(axes)
            start += item % extent * stride
    kept += axes
    shape, strides = zip(*kept) if kept else ((), ())  # noqa: B905
    return View(shape, strides, start)
