"""Works out which backends a run has, by starting each one."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from threading import Event
from typing import Any

from opsweep.backend import BadOption, Unavailable
from opsweep.backends import FIRST_CASES_UNLESS_NAMED
from opsweep.driver.earlier_harm import HarmSearch
from opsweep.driver.greeting import Greeting, read_facts
from opsweep.driver.offers import Offers
from opsweep.driver.specs import Spec
from opsweep.driver.supervised_worker import SupervisedWorker
from opsweep.driver.workers import Worker, start_worker
from opsweep.verdicts import Outcome
from opsweep_cases.groups import Group


@dataclass
class RunningBackend:
    spec: Spec
    greeting: Greeting
    worker: SupervisedWorker
    seconds_lost: float = 0.0  # on groups with new failures
    groups_run: list[Group] = field(default_factory=list)
    nodes_tried: dict[str, Outcome] = field(default_factory=dict)  # alone, for the graphs that failed

    def __post_init__(self) -> None:
        self.offers = Offers(self.worker) if self.greeting.opsweep_offers else None

    @property
    def options(self) -> dict[str, str]:
        """With the backend's defaults."""
        return {**self.greeting.options, **self.spec.options}


@dataclass
class RunningBackends:
    case_timeout: float
    in_process: bool
    backends: dict[str, RunningBackend] = field(default_factory=dict)
    absent: list[tuple[Spec, str]] = field(default_factory=list)  # each with the reason

    def __post_init__(self) -> None:
        self.closing = Event()  # no start is waited for while this is set
        self.seconds_to_start: dict[str, float] = {}  # by label
        self._starting: list[Future[Any]] = []
        # Under xdist, and in a merge, another function takes its place.
        self.start: Callable[[Spec], Worker] = partial(
            start_worker, case_timeout=self.case_timeout, in_process=self.in_process, abandoned=self.closing
        )
        # Linux ends a worker with the thread that started it, so these threads last as long as the run.
        self._threads = ThreadPoolExecutor()

    def enlist(self, specs: list[Spec]) -> None:
        """Raises BadOption."""
        started = list(map(self._try, specs)) if self.in_process else self._start_all(specs)
        split = []
        for spec, worker in zip(specs, started, strict=True):
            if isinstance(worker, Exception):
                self.absent.append((spec, str(worker)))
            elif len(worker.greeting.targets) > 1 and "target" not in spec.options:
                worker.close()
                split += [
                    replace(spec, options={**spec.options, "target": t}) for t in worker.greeting.targets
                ]
            else:
                self._add(spec, worker.greeting, worker)
        for spec, worker in zip(specs, started, strict=True):
            if isinstance(worker, BadOption):
                raise BadOption(f"--backend={spec.label}: {worker}")
        if split := [spec for spec in split if spec.label not in self.backends]:
            self.enlist(split)

    def _start_all(self, specs: list[Spec]) -> list[Worker | Exception]:
        self._starting = starting = [self._threads.submit(self._try, spec) for spec in specs]
        try:
            return [each.result() for each in starting]
        except KeyboardInterrupt:
            self.close()
            for worker in (each.result() for each in starting):
                if not isinstance(worker, Exception):
                    worker.close()
            raise

    def _try(self, spec: Spec) -> Worker | Exception:
        began = time.monotonic()
        try:
            worker = self.start(spec)
        except (BadOption, Unavailable) as error:
            return error
        self.seconds_to_start[spec.label] = time.monotonic() - began
        return worker

    def _add(self, spec: Spec, greeting: Greeting, worker: Worker | None) -> None:
        if spec.name in FIRST_CASES_UNLESS_NAMED and not spec.named:
            greeting = replace(greeting, supported_operators=None)
        search = HarmSearch(lambda check_heap: self.start(replace(spec, check_heap=check_heap)))
        self.backends[spec.label] = RunningBackend(
            spec, greeting, SupervisedWorker(lambda: self.start(spec), worker, search)
        )

    def to_wire(self) -> dict[str, Any]:
        """For xdist, whose workers must all collect the same items, and for a merge."""
        return {
            "members": [
                (asdict(backend.spec), asdict(backend.greeting)) for backend in self.backends.values()
            ],
            "absent": [(asdict(spec), reason) for spec, reason in self.absent],
        }

    def adopt(self, wire: dict[str, Any]) -> None:
        for spec, greeting in wire["members"]:
            self._add(Spec(**spec), read_facts(greeting), None)
        self.absent = [(Spec(**spec), reason) for spec, reason in wire["absent"]]

    def forbid_workers(self) -> None:
        """From now on no worker starts: the backends are on another machine, or the run was stopped."""

        def refuse(spec: Spec) -> Worker:
            raise Unavailable(f"{spec.label} may not be started again")

        self.start = refuse

    def wake(self) -> list[Future[None]]:
        """Starts the workers that are not running, and does not wait for them."""
        backends = [] if self.in_process else self.backends.values()
        self._starting = [self._threads.submit(each.worker.wake) for each in backends]
        return self._starting

    def close(self) -> None:
        """Ends the workers. Each is started again if it is used later."""
        self.closing.set()
        wait(self._starting)
        self.closing.clear()
        list(
            self._threads.map(SupervisedWorker.close, [backend.worker for backend in self.backends.values()])
        )
