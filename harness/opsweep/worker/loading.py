"""Finds a backend by name, starts it and words its greeting."""

import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from types import ModuleType

from opsweep.backend import Backend, BadOption, Convention, Unavailable
from opsweep.backends import BUILT_IN
from opsweep.vector_level import vector_level
from opsweep.wire import protocol
from opsweep.worker.errors import describe_error
from opsweep_cases.spelling import unknown


def start_backend(name: str, options: Mapping[str, str]) -> tuple[Backend | None, protocol.Message]:
    """`name` is built in, `file.py:Class` or `module:Class`."""
    try:
        backend_class = _find_class(location := BUILT_IN[name].location if name in BUILT_IN else name)
        in_force = _with_defaults(backend_class, options)
        backend = backend_class(**options)
        description = {**backend._started(location, options), **_description(backend)}
        return backend, _greeting(backend, in_force, description)
    except BadOption as error:
        return None, {"type": "unavailable", "message": str(error), "bad_usage": True}
    except Unavailable as error:
        message = str(error)
    except ModuleNotFoundError as error:
        is_ours = name in BUILT_IN
        message = (
            f"{error.name} is not installed; {BUILT_IN[name].install}" if is_ours else describe_error(error)
        )
    except Exception as error:
        message = describe_error(error)
    return None, {"type": "unavailable", "message": message}


def _find_class(location: str) -> type[Backend]:
    source, _, class_name = location.rpartition(":")
    module = _load_file(Path(source)) if source.endswith(".py") else _load_module(source)
    classes = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Backend) and value is not Backend
    }
    if not classes:
        raise BadOption(f"{source} has no subclass of opsweep.Backend")
    if class_name not in classes:
        raise BadOption(unknown("backend class", class_name, classes))
    return classes[class_name]


def _load_file(path: Path) -> ModuleType:
    if not path.is_file():
        neighbours = [str(neighbour) for neighbour in path.parent.glob("*.py")]
        raise BadOption(
            unknown("file", str(path), neighbours) if neighbours else f"there is no file {str(path)!r}"
        )
    # Last, so that a file named after its engine does not hide the engine.
    sys.path.append(str(path.resolve().parent))
    spec = importlib.util.spec_from_file_location(f"opsweep_user_{path.stem}", path.resolve())
    assert spec is not None
    assert spec.loader is not None
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _load_module(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise BadOption(f"{name!r} is neither a module's name nor a .py file")
    if not name.startswith("opsweep."):
        sys.path.append(os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise BadOption(f"there is no module {name!r}") from None
        raise


def _with_defaults(backend_class: type[Backend], options: Mapping[str, str]) -> dict[str, str]:
    signature = inspect.signature(backend_class)
    try:
        signature.bind(**options)
    except TypeError as error:
        if strangers := [key for key in options if key not in signature.parameters]:
            raise BadOption(unknown("option", strangers[0], [*signature.parameters, "python"])) from None
        raise BadOption(f"{error}; give it as key=value after the backend's name") from None
    defaults = {
        key: each.default for key, each in signature.parameters.items() if isinstance(each.default, str)
    }
    return {**defaults, **options}


def _greeting(
    backend: Backend, options: Mapping[str, str], description: Mapping[str, str]
) -> protocol.Message:
    for name in ("features", "conventions", "targets", "shared_targets"):
        if isinstance(value := getattr(backend, name), str | Convention):
            raise BadOption(f"{name} must be a list: write {name} = [{value!r}]")
    return {
        "type": "hello",
        "protocol": protocol.VERSION,
        "opsweep_compact": True,
        "device": backend.device,
        "description": description,
        "conventions": [asdict(convention) for convention in backend.conventions],
        "options": options,
        "supported_operators": _plain(backend.supported_operators),
        "features": sorted(backend.features),
        "targets": list(backend.targets),
        "shared_targets": _shared_targets(backend, options),
        "scripts": type(backend).script is not Backend.script,
        "opsweep_offers": type(backend)._refusal is not Backend._refusal,
        "batched": type(backend).run_batch is not Backend.run_batch,
    }


def _plain(declared: object) -> object:
    """Any mapping or collection, as JSON has them. The parent checks what it says."""
    if isinstance(declared, Mapping):
        return {str(key): _plain(value) for key, value in declared.items()}
    if isinstance(declared, Collection) and not isinstance(declared, str):
        return sorted(map(str, declared))
    return declared if declared is None else str(declared)


def _description(backend: Backend) -> dict[str, str]:
    description = {str(key): str(value) for key, value in backend.describe().items()}
    if backend.device == "cpu" and (level := vector_level()):
        description.setdefault("vector_level", level)
    return description


def _shared_targets(backend: Backend, options: Mapping[str, str]) -> list[str]:
    """A subclass inherits them, though its constructor may take no `target`, or mean another thing by it."""
    targets = list(backend.shared_targets)
    try:
        inspect.signature(type(backend)).bind_partial(target="")
    except TypeError:
        return []
    return targets if "target" not in options or options["target"] in targets else []
