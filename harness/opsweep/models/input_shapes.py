"""Settles the symbolic extents of a model's inputs."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from opsweep.models.errors import ModelError
from opsweep_cases.case import Shape
from opsweep_cases.ids import spell_shapes

if TYPE_CHECKING:
    import onnx

Declared = tuple[int | str, ...]  # a symbol for each extent that is left open

# For a symbol that is first met on axis 0, and for any other. One pair suits vectors, and one leaves tails.
_CHOICES = ((1, 64), (2, 33))


def parse_input_shapes(texts: Iterable[str]) -> dict[str, Shape]:
    """Raises ModelError."""
    shapes: dict[str, Shape] = {}
    for text in texts:
        name, _, spelt = text.rpartition(":")
        spelt = "".join(spelt.lower().split()).removesuffix(",")
        if not name or not re.fullmatch(r"scalar|[0-9]{1,9}([x,][0-9]{1,9})*", spelt):
            raise ModelError(f"--input-shape takes NAME:SHAPE, such as input_ids:1x128, not {text!r}")
        shape = tuple(map(int, re.findall("[0-9]+", spelt)))
        if shapes.setdefault(name, shape) != shape:
            raise ModelError(f"--input-shape gives {name!r} two shapes")
    return shapes


def declared_shape(value: "onnx.ValueInfoProto") -> Declared | None:
    if not value.type.tensor_type.HasField("shape"):
        return None
    return tuple(
        each.dim_value
        if each.HasField("dim_value") and each.dim_value >= 0
        else each.dim_param or f"{value.name}[{axis}]"
        for axis, each in enumerate(value.type.tensor_type.shape.dim)
    )


def settings_for(inputs: Mapping[str, Declared | None], given: Mapping[str, Shape]) -> list[dict[str, int]]:
    """Each has an extent for every symbol. There are two if `given` leaves some open. Raises ModelError."""
    settled: dict[str, int] = {}
    for name, declared in inputs.items():
        if declared is None:
            raise ModelError(f"its input {name!r} has no shape; give one with --input-shape")
        for symbol, extent in _matched(name, declared, given[name]) if name in given else ():
            if settled.setdefault(symbol, extent) != extent:
                raise ModelError(
                    f"--input-shape makes its extent {symbol!r} both {settled[symbol]} and {extent}"
                )
    axes: dict[str, int] = {}
    for declared in inputs.values():
        axes = {each: axis for axis, each in enumerate(declared or ()) if isinstance(each, str)} | axes
    choices = _CHOICES if axes.keys() - settled.keys() else _CHOICES[:1]
    return [{symbol: choice[axis > 0] for symbol, axis in axes.items()} | settled for choice in choices]


def _matched(name: str, declared: Declared, shape: Shape) -> list[tuple[str, int]]:
    pairs = list(zip(declared, shape, strict=False))
    if len(declared) != len(shape) or any(isinstance(own, int) and own != extent for own, extent in pairs):
        spelt = "x".join(map(str, declared)) or "scalar"
        raise ModelError(f"its input {name!r} is {spelt}, which {spell_shapes([shape])} does not fit")
    return [(own, extent) for own, extent in pairs if isinstance(own, str)]
