"""What starts a backend on the machine that ran it, for reproducers that are written on another."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from opsweep.backends.programs import ANY_PROGRAM, PROGRAMS
from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import Spec


def origin_of(spec: Spec) -> str:
    """A program's command, or where a class is. An entry point or a build may be on one machine only."""
    return shlex.join(PROGRAMS[spec.name](spec.options)) if spec.name in PROGRAMS else spec.location


@dataclass(frozen=True)
class _PinnedSpec(Spec):
    pinned_label: str = field(kw_only=True)
    origin: str = field(kw_only=True)

    @property
    def label(self) -> str:
        return self.pinned_label

    @property
    def location(self) -> str:
        return self.origin


def pin_origins(running: RunningBackends, origins: Mapping[str, str]) -> None:
    """Only findings may use these backends afterwards, since a program's spec loses its name."""
    for label, origin in origins.items():
        backend = running.backends[label]
        spec = backend.spec
        if spec.name in PROGRAMS:
            spec = replace(spec, name=ANY_PROGRAM, options={"command": origin})
        backend.spec = _PinnedSpec(spec.name, spec.options, spec.named, pinned_label=label, origin=origin)
