"""All that an xdist worker knows of the run. It comes through xdist's channel, and none of it from disk."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from opsweep.backend import Unavailable
from opsweep.driver.greeting import Greeting
from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import Spec
from opsweep.driver.workers import Worker
from opsweep.known.reading import KnownFailuresError, parse_known_failures
from opsweep.remote.backend_files import unpack
from opsweep.sweep.settings import Settings
from opsweep.sweep.shards import Shard
from opsweep_cases.groups import Selection

RunDescription = dict[str, Any]


def describe_run(settings: Settings, running: RunningBackends, *, seat: int) -> RunDescription:
    """`seat` is the worker's number among those on its machine."""
    plain = {
        **vars(settings),
        "selection": vars(settings.selection),
        "shard": settings.shard and tuple(settings.shard),
        "report_dir": "",
        "known_failures": (),
        "models": (),
    }
    return {"settings": plain, "backends": json.dumps(running.to_wire()), "seat": seat}


def settings_from(run_description: RunDescription) -> Settings:
    plain = run_description["settings"]
    try:
        rules = tuple(rule for file in plain["known_files"] for rule in parse_known_failures(*file))
    except KnownFailuresError as error:
        raise pytest.UsageError(f"on a pytest worker: {error}") from None
    return replace(
        Settings(**plain),
        selection=Selection(**plain["selection"]),
        shard=plain["shard"] and Shard(*plain["shard"]),
        report_dir=Path(),
        known_failures=rules,
    )


def on_target(spec: Spec, target: str | None) -> Spec:
    return spec if target is None else replace(spec, options={**spec.options, "target": target})


class Starter:
    """Starts the controller's backends on a worker, each on the device that falls to that worker."""

    def __init__(self, run_description: RunDescription, running: RunningBackends) -> None:
        self._running = running
        self._seat = run_description["seat"]
        self._start = running.start
        self._folder = TemporaryDirectory(prefix="opsweep-") if "packed_backends" in run_description else None
        self._packed = run_description.get("packed_backends", {})
        self._specs: dict[str, Spec] = {}
        self.targets: dict[str, str] = {}  # by label, where there are several to share out

    def start(self, spec: Spec) -> Worker:
        """Raises Unavailable or BadOption."""
        label, expected = spec.label, self._running.backends[spec.label].greeting
        if label not in self._specs:
            spec = unpack(self._packed[label], self._folder.name) if self._folder else spec
            self._specs[label] = self._seated(label, spec, expected)
        worker = self._start(replace(self._specs[label], **spec.heap_options))
        if difference := expected.difference_from(worker.greeting):
            worker.close()
            raise Unavailable(f"it differs between pytest workers in its {difference}")
        return worker

    def _seated(self, label: str, spec: Spec, expected: Greeting) -> Spec:
        targets = () if "target" in spec.options else expected.shared_targets
        if targets and self._folder:
            # This machine may have more devices than the first one, or fewer.
            scout = self._start(spec)
            scout.close()
            targets = scout.greeting.shared_targets
        if len(targets) < 2:
            return spec
        self.targets[label] = targets[self._seat % len(targets)]
        return on_target(spec, self.targets[label])

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
