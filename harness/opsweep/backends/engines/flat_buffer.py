"""Writes the tables and vectors of a FlatBuffer, each in one piece.

The library's own builder writes a field at a time, which took most of a sweep of LiteRT. The layout is that
of FlatBuffers' "Internals". A buffer grows from its end, so a thing is known by its distance from there.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from struct import Struct, pack
from typing import Any, NamedTuple

_WORD = 4
_REFERENCE = "UOffsetTRelative"
# Each field gets a word, so that all are aligned.
_FORMATS = {
    "Bool": "?3x",
    "Int8": "b3x",
    "Uint8": "B3x",
    "Int32": "i",
    "Uint32": "I",
    "Float32": "f",
    _REFERENCE: "I",
}


class _Field:
    """Takes the builder's place in one of a schema's generated functions, to learn its slot and type."""

    def __init__(self, add: Any) -> None:
        add(self, 0)

    def __getattr__(self, method: str) -> Any:
        def prepend(slot: int, *_: object) -> None:
            self.slot, self.type = slot, method.removeprefix("Prepend").removesuffix("Slot")

        return prepend


class _Layout(NamedTuple):
    vtable: bytes
    fields: Struct
    are_references: Sequence[bool]


@cache
def _layout(schema: Any, kind: str, names: tuple[str, ...]) -> _Layout:
    fields = [_Field(getattr(schema, f"{kind}Add{name}")) for name in names]
    places = {each.slot: _WORD * at for at, each in enumerate(fields, 1)}
    slots = [places.get(slot, 0) for slot in range(max(places, default=-1) + 1)]
    vtable = pack(f"<{len(slots) + 2}H", 2 * len(slots) + 4, _WORD * (len(fields) + 1), *slots)
    formats = "".join(_FORMATS[each.type] for each in fields)
    return _Layout(vtable, Struct(f"<i{formats}"), [each.type == _REFERENCE for each in fields])


class FlatBuffer:
    """Equal things are written once."""

    def __init__(self, schema: Any) -> None:
        """`schema` is the package that flatc generated."""
        self._schema = schema
        self._pieces: list[bytes] = []
        self._size = 0
        self._written: dict[object, int] = {}

    def _prepend(self, piece: bytes, alignment: int = _WORD, header: int = 0) -> int:
        """What follows the piece's header is aligned."""
        padding = (header - self._size - len(piece)) % alignment
        self._pieces.append(piece + bytes(padding))
        self._size += len(piece) + padding
        return self._size

    def table(self, kind: str, fields: Mapping[str, Any]) -> int:
        if (key := (kind, *fields.items())) not in self._written:
            layout = _layout(self._schema, kind, tuple(fields))
            if layout.vtable not in self._written:
                self._written[layout.vtable] = self._prepend(layout.vtable)
            start = self._size + layout.fields.size
            # A reference counts from its own place.
            values = [
                start - _WORD * at - value if is_reference else value
                for at, (value, is_reference) in enumerate(
                    zip(fields.values(), layout.are_references, strict=True), 1
                )
            ]
            self._written[key] = self._prepend(
                layout.fields.pack(self._written[layout.vtable] - start, *values)
            )
        return self._written[key]

    def vector(self, data: bytes, element_size: int, alignment: int = _WORD) -> int:
        if (key := (data, element_size, alignment)) not in self._written:
            self._written[key] = self._prepend(pack("<I", len(data) // element_size) + data, alignment, _WORD)
        return self._written[key]

    def tables(self, places: Sequence[int]) -> int:
        first = self._size + _WORD * len(places)
        references = (first - _WORD * at - place for at, place in enumerate(places))
        return self._prepend(pack(f"<{len(places) + 1}I", len(places), *references))

    def finish(self, root: int, identifier: bytes, alignment: int) -> bytes:
        """`alignment` is the largest that a vector asked for."""
        padding = -(self._size + 2 * _WORD) % alignment
        head = pack("<I4s", self._size + padding + 2 * _WORD - root, identifier) + bytes(padding)
        return b"".join([head, *reversed(self._pieces)])
