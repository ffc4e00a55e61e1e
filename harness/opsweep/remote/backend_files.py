"""Carries a backend's own files to another machine, which shares no folder with this one."""

import ast
import contextlib
import importlib.util
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from opsweep.backend import BadOption
from opsweep.backends import BUILT_IN
from opsweep.backends.programs import PROGRAMS
from opsweep.driver.specs import Spec

# A backend's name, options and files, in types that execnet can carry.
PackedBackend = dict[str, Any]

_MAX_BYTES = 64 << 20


def pack(spec: Spec, *, same_machine: bool) -> PackedBackend:
    """Raises BadOption."""
    options = dict(spec.options)
    if same_machine and os.sep in (python := os.path.expanduser(options.get("python", ""))):
        options["python"] = os.path.abspath(python)
    if spec.name in BUILT_IN or spec.name in PROGRAMS:
        return {"name": spec.name, "options": options, "files": {}}
    source, _, class_name = spec.location.rpartition(":")
    path = _own_file(source)
    if path is None:
        return {"name": spec.location, "options": options, "files": {}}
    files = _needed_by(path)
    if sum(file.stat().st_size for file in files) > _MAX_BYTES:
        raise BadOption(
            f"{source} and the files that it names are over {_MAX_BYTES >> 20} MiB, too much to send; "
            "install it on the other machine, and name it as module:Class"
        )
    try:
        contents = {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in files}
    except OSError as error:
        raise BadOption(f"cannot read {error.filename}: {error.strerror}") from None
    return {"name": f"{path.name}:{class_name}", "options": options, "files": contents}


def unpack(packed: PackedBackend, parent: str) -> Spec:
    """What starts that backend here. Its files go into a new folder in `parent`."""
    spec = Spec(packed["name"], packed["options"])
    if not packed["files"]:
        return spec
    folder = Path(mkdtemp(dir=parent))
    for name, content in packed["files"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return replace(spec, name=str(folder / spec.name))


def _own_file(source: str) -> Path | None:
    """None for what the other machine must have itself: an installed module, or a file that is not here."""
    if source.endswith(".py"):
        return Path(source).resolve() if os.path.isfile(source) else None
    path = Path(f"{source}.py").absolute()
    if not source.isidentifier() or not path.is_file():
        return None
    installed = importlib.util.find_spec(source)
    return path if installed is None or installed.origin == str(path) else None


def _needed_by(first: Path) -> list[Path]:
    """It, and whatever in its folder it imports or names in a string, and so on for those."""
    found = [first]
    for path in found:
        if path.suffix == ".py":
            found += [each for each in dict.fromkeys(_named_in(path, first.parent)) if each not in found]
    return found


def _named_in(path: Path, top: Path) -> Iterator[Path]:
    nodes: list[ast.AST] = []
    # The worker that loads it words these errors.
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    for node in nodes:
        match node:
            case ast.Import(names=names):
                yield from (file for alias in names for file in _module_files(top, alias.name))
            case ast.ImportFrom(module=str(module), level=0):
                yield from _module_files(top, module)
            case ast.Constant(value=str(text)) if not os.path.isabs(text) and ".." not in Path(text).parts:
                yield from filter(os.path.isfile, (path.parent / text, top / text))


def _module_files(top: Path, module: str) -> list[Path]:
    package = top / module.partition(".")[0]
    return [file for file in (package.with_suffix(".py"), *sorted(package.rglob("*.py"))) if file.is_file()]
