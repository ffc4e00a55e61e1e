"""Edits the real backends' source in memory. The files, and the modules that others import, stay sound."""

import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from opsweep import backends

_BACKENDS = Path(backends.__file__).parent

GEOMETRY = _BACKENDS / "geometry.py"
LAYOUT = _BACKENDS / "device" / "layout.py"
PLANNER = _BACKENDS / "device" / "planner.py"
LAUNCHER = _BACKENDS / "opencl" / "kernels.py"
SHARED_LAUNCHER = _BACKENDS / "device" / "kernels.py"
ACCESS = _BACKENDS / "opencl" / "access.cl"
OPERATORS = _BACKENDS / "opencl" / "operators.cl"

OUTPUT_SHAPES = "shapes = list(map(output_shape, cases))"

# Each imports only those before it.
_OPENCL_MODULES = (
    "geometry",
    "device.layout",
    "device.base",
    "device.planner",
    "device.launches",
    "device.kernels",
    "opencl.base",
    "opencl.kernels",
)


class StalePatch(Exception):
    """The source has changed under a patch."""


class Patch(NamedTuple):
    path: Path
    anchor: str
    replacement: str


# For a fault in `sliced`: the output then has the shape that it works out, and not the right one.
SHAPE_FROM_THE_SLICE = (
    Patch(LAYOUT, "import contiguous", "import contiguous, sliced"),
    Patch(LAYOUT, OUTPUT_SHAPES, "shapes = [sliced(contiguous(*c.shapes), c.params).shape for c in cases]"),
)


def patched_text(path: Path, patches: Sequence[Patch]) -> str:
    text = path.read_text()
    for patch in patches:
        if patch.path == path:
            if (count := text.count(patch.anchor)) != 1:
                raise StalePatch(f"{path.name} must hold {patch.anchor!r} once, and has it {count} times")
            text = text.replace(patch.anchor, patch.replacement)
    return text


def patched_modules(patches: Sequence[Patch]) -> dict[str, ModuleType]:
    """Private copies of the OpenCL backend's modules, which import each other and not the sound ones."""
    names = [f"{backends.__name__}.{name}" for name in _OPENCL_MODULES]
    originals = {name: import_module(name) for name in names}
    try:
        for name, original in originals.items():
            path = Path(str(original.__file__))
            sys.modules[name] = copy = ModuleType(name)
            copy.__file__ = str(path)
            exec(compile(patched_text(path, patches), path, "exec"), vars(copy))
        return {short: sys.modules[name] for short, name in zip(_OPENCL_MODULES, names, strict=True)}
    finally:
        sys.modules.update(originals)
