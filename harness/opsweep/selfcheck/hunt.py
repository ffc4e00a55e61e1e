"""Runs the sweep on each broken backend, until a case catches its fault."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from opsweep.backend import BadOption, Unavailable
from opsweep.driver.blame import run_batch
from opsweep.driver.greeting import Greeting
from opsweep.driver.specs import Spec
from opsweep.driver.supervised_worker import SupervisedWorker
from opsweep.driver.workers import start_worker
from opsweep.judging.batch import Batch
from opsweep.selfcheck.fault import Fault
from opsweep.selfcheck.patching import StalePatch, patched_text
from opsweep.sweep.settings import DEFAULT_CASE_TIMEOUT
from opsweep.verdicts import Outcome
from opsweep_cases.case import Case
from opsweep_cases.groups import Group

# Of one group's failures, so many are run again alone, the smallest first.
_SUSPECTS_PER_GROUP = 10


class Catch(NamedTuple):
    family: str
    case_id: str
    verdict: str


@dataclass
class Hunt:
    fault: Fault
    catch: Catch | None = None
    cases_run: int = 0
    problem: str = ""  # why the fault could not be tried
    accidents: list[str] = field(default_factory=list)  # failures that the fault does not account for


def spec_of(fault: Fault) -> Spec:
    return Spec("opsweep.selfcheck.planted:Planted", {"fault": fault.name})


class _Runner:
    def __init__(self, spec: Spec, seed: int, *, in_process: bool) -> None:
        """Raises Unavailable or BadOption."""
        start = partial(start_worker, spec, case_timeout=DEFAULT_CASE_TIMEOUT, in_process=in_process)
        worker = start()
        self.greeting = worker.greeting
        self._link = SupervisedWorker(start, worker)
        self._seed = seed

    def run(self, cases: Sequence[Case]) -> list[Outcome]:
        batch = Batch(cases, self._seed, self.greeting.in_force(cases[0]))
        return run_batch(
            self._link,
            batch,
            batched=self.greeting.batched,
            case_timeout=DEFAULT_CASE_TIMEOUT,
            # Spares a rerun of each wrong answer. Crashes and hangs still count towards the cut-off.
            is_known=lambda case, outcome: outcome.verdict not in ("crash", "timeout"),
        )

    def close(self) -> None:
        self._link.close()


class Hunter:
    def __init__(self, groups: Sequence[Group], seed: int) -> None:
        self._groups = sorted([group for group in groups if not group.large], key=_cost)
        self._seed = seed
        self._sound: dict[str, _Runner] = {}

    def hunt(self, fault: Fault) -> Hunt:
        hunt = Hunt(fault)
        try:
            for patch in fault.patches:
                patched_text(patch.path, fault.patches)
            # An override is plain NumPy. Only a patched kernel or planner can bring a process down.
            with closing(_Runner(spec_of(fault), self._seed, in_process=not fault.patches)) as broken:
                for group in self._groups_for(fault, broken.greeting):
                    self._try_group(hunt, broken, group)
                    if hunt.catch:
                        break
        except (StalePatch, Unavailable, BadOption) as error:
            hunt.problem = str(error)
        return hunt

    def _groups_for(self, fault: Fault, greeting: Greeting) -> Iterator[Group]:
        """The families take turns, so that a catch seldom waits for the whole of another family."""
        by_family: dict[str, list[Group]] = defaultdict(list)
        for group in self._groups:
            if (
                fault.touches(group.op, group.dtypes, group.features)
                and {*group.features} <= {*greeting.features}
                and greeting.supports(group.first_case)
            ):
                by_family[group.family].append(group)
        return filter(None, chain.from_iterable(zip_longest(*by_family.values())))

    def _try_group(self, hunt: Hunt, broken: _Runner, group: Group) -> None:
        fault, cases = hunt.fault, group.cases()
        hunt.cases_run += len(cases)
        suspects = []
        for configuration, case, outcome in zip(group.configurations, cases, broken.run(cases), strict=True):
            # A wrong value's message says why only when the case runs alone.
            if outcome.verdict in fault.verdicts and (
                outcome.verdict != "error" or fault.message in outcome.message
            ):
                suspects.append((configuration.elements, case))
            elif outcome.fails:
                hunt.accidents.append(f"{case.id}: {outcome.verdict}: {outcome.message}")
        for _, case in sorted(suspects, key=lambda suspect: suspect[0])[:_SUSPECTS_PER_GROUP]:
            [alone] = broken.run([case])
            if not fault.explains(alone.verdict, alone.message):
                continue
            [control] = self._sound_runner(fault.host).run([case])
            if control.verdict == "pass":
                hunt.catch = Catch(group.family, case.id, alone.verdict)
                return
            hunt.accidents.append(f"{case.id}: {control.verdict} without the fault too: {control.message}")

    def _sound_runner(self, host: str) -> _Runner:
        if host not in self._sound:
            self._sound[host] = _Runner(Spec(host), self._seed, in_process=host == "numpy")
        return self._sound[host]

    def close(self) -> None:
        for runner in self._sound.values():
            runner.close()


def _cost(group: Group) -> int:
    """Roughly, in elements: a case costs about as much as a thousand of them."""
    return sum(configuration.elements + 1000 for configuration in group.configurations)
