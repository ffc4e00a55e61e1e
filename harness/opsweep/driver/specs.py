"""Reads the values of `--backend`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from opsweep.backend import BadOption
from opsweep.backends import BUILT_IN, DEFAULT_BACKENDS
from opsweep.backends.programs import ANY_PROGRAM, PROGRAMS
from opsweep_cases.spelling import meant, unknown


@dataclass(frozen=True)
class Spec:
    name: str
    options: dict[str, str] = field(default_factory=dict)
    named: bool = True  # False if it came from the default list or from `all`, and so may be absent
    check_heap: bool = False
    fill_memory: bool = False

    @property
    def label(self) -> str:
        """Its name in results, and the value of `--backend` that selects it."""
        return ",".join([self.name, *(f"{key}={value}" for key, value in self.options.items())])

    @property
    def identity(self) -> tuple[str, frozenset[tuple[str, str]]]:
        """Equal for two ways to write one backend."""
        return full_name(self.name), frozenset(self.options.items())

    @property
    def location(self) -> str:
        """What a worker loads. Entry points are looked up here, for it may have another interpreter."""
        return self.name if self.name in BUILT_IN or ":" in self.name else _registered()[self.name]

    @property
    def heap_options(self) -> dict[str, Any]:
        """The fields that may differ between the workers of one backend."""
        return {"check_heap": self.check_heap, "fill_memory": self.fill_memory}

    @property
    def constructor_options(self) -> dict[str, str]:
        return {key: value for key, value in self.options.items() if key != "python"}


def full_name(name: str) -> str:
    """`./mine.py:Mine` and `mine.py:Mine` have the same."""
    source, _, class_name = name.rpartition(":")
    return f"{os.path.abspath(source)}:{class_name}" if source.endswith(".py") else name


def _registered() -> dict[str, str]:
    # Imported late: it is slow, and a built-in name has no need of it.
    from importlib.metadata import entry_points

    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group="opsweep.backends")}


def every_name() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *PROGRAMS, *_registered()]))


def parse_specs(values: Iterable[str]) -> list[Spec]:
    specs = [expanded for value in values for spec in split_specs(value) for expanded in _expand(spec)]
    unique: dict[object, Spec] = {}
    for spec in specs:
        if spec.named or spec.identity not in unique:
            unique[spec.identity] = spec
    return list(unique.values()) or [Spec(name, named=False) for name in DEFAULT_BACKENDS]


def split_specs(value: str) -> list[Spec]:
    specs: list[Spec] = []
    words = value.split(",")
    while words:
        word = words.pop(0).strip()
        if specs and specs[-1].name == ANY_PROGRAM and word.startswith("command="):
            # A command may hold commas, so it takes all that is left.
            word, words = ",".join([word, *words]), []
        key, is_option, text = word.partition("=")
        if not word and specs and not words:
            break
        if not word:
            raise BadOption(f"--backend={value!r} has an empty name")
        if not is_option:
            specs.append(Spec(word))
        elif not specs:
            raise BadOption(f"--backend={value!r} must start with a backend's name")
        elif key in specs[-1].options:
            raise BadOption(f"--backend={value!r} gives {key!r} twice")
        else:
            specs[-1].options[key] = text
    return specs


def _expand(spec: Spec) -> Iterator[Spec]:
    if spec.name.lower() == "all":
        if spec.options:
            raise BadOption("--backend=all takes no options")
        yield from (Spec(name, named=False) for name in every_name() if name != ANY_PROGRAM)
    elif spec.name in BUILT_IN or spec.name in PROGRAMS or ":" in spec.name or spec.name in _registered():
        yield spec
    elif name := meant(spec.name, every_name()):
        yield replace(spec, name=name)
    elif spec.name.endswith(".py"):
        raise BadOption(f"name the class too, as in --backend={spec.name}:MyBackend")
    else:
        raise BadOption(unknown("backend", spec.name, [*every_name(), "all"]))
