"""Finds the case that harmed a process which died later, by running the last cases again in new workers."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from opsweep.backend import BadOption, Unavailable
from opsweep.driver.workers import Worker
from opsweep.judging.batch import Batch
from opsweep.verdicts import Outcome
from opsweep.wire.pipe import Lost
from opsweep.wire.protocol import Message
from opsweep.wire.reply import MalformedReply, read_results, stated_outcome
from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList
from opsweep_references.conventions import InForce

MAX_CASES = 2048
MAX_SECONDS = 60
MAX_SECONDS_IN_A_RUN = 300
_GROWTH = 8
_MAX_ELEMENTS = 1 << 22


class Sent(NamedTuple):
    """Some cases that a worker was given."""

    cases: CaseList
    numbers: Sequence[int]
    seed: int
    conventions: InForce


class Harm(NamedTuple):
    case: Case
    followed_by: Sequence[Case]  # the process dies in the last of these, or else in the case itself
    needs_heap_check: bool
    message: str


class _Step(NamedTuple):
    case: Case
    sent: Sent


class _Death(NamedTuple):
    steps: Sequence[_Step]  # up to the one in which it came
    message: str


class _OutOfTime(Exception):
    pass


class HarmSearch:
    def __init__(self, start: Callable[[bool], Worker]) -> None:
        """`start` is told whether the allocator should check the heap."""
        self._start = start
        self._seconds_left: float = MAX_SECONDS_IN_A_RUN
        self._deadline = 0.0
        self._checks_heap = False
        self._refused: set[str] = set()

    def find(self, history: Iterable[Sent]) -> Harm | None:
        """`history` ends with the case in which the worker died."""
        steps, began = _last_steps(history), time.monotonic()
        self._deadline = began + min(MAX_SECONDS, self._seconds_left)
        try:
            # The checks bring a death nearer to its cause, but they also move every block.
            for self._checks_heap in (True, False):
                with suppress(BadOption, Unavailable):
                    if death := self._repeated(steps):
                        return self._culprit(death)
        except _OutOfTime:
            pass
        finally:
            self._seconds_left -= time.monotonic() - began
        return None

    def _repeated(self, steps: Sequence[_Step]) -> _Death | None:
        length = _GROWTH
        while not (death := self._replay(steps[-length:])) and length < len(steps):
            length *= _GROWTH
        return death

    def _culprit(self, death: _Death) -> Harm | None:
        death = self._replay(death.steps[-1:]) or death
        # Halves its way to the shortest end of the steps that still kills. That starts with the culprit.
        survivable = 1
        while len(death.steps) > survivable + 1:
            length = (survivable + len(death.steps)) // 2
            if not (shorter := self._replay(death.steps[-length:])):
                survivable = length
                continue
            if shorter.steps[-1] is not death.steps[-1]:
                survivable = 0
            death = shorter
        first, *rest = death.steps
        # If another case does as well in its place, the fault lies with the last one, or with their number.
        if rest and (first.case.id in self._refused or self._replay([rest[0], *rest])):
            return None
        if len(rest) > 1:
            death = self._replay([first, rest[-1]]) or death
        followers = [step.case for step in death.steps[1:]]
        return Harm(first.case, followers, self._checks_heap, death.message)

    def _replay(self, steps: Sequence[_Step]) -> _Death | None:
        self._check_time()
        with closing(self._start(self._checks_heap)) as worker:
            for number, (case, sent) in enumerate(steps):
                self._check_time()
                try:
                    request = Batch([case], sent.seed, sent.conventions).request([0], number)
                    if _is_refusal(worker.run(request, iter(()))[0]):
                        self._refused.add(case.id)
                except Lost as lost:
                    return _Death(steps[: number + 1], lost.message) if lost.verdict == "crash" else None
        return None

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise _OutOfTime


def _is_refusal(reply: Message) -> bool:
    try:
        [result] = [stated_outcome(reply)] if reply.get("type") == "failed" else read_results(reply, 1)
    except MalformedReply:
        return False
    return isinstance(result, Outcome) and result.verdict == "unsupported"


def _last_steps(history: Iterable[Sent]) -> list[_Step]:
    """Each case once, as a command that names them would run them."""
    steps: dict[str, _Step] = {}
    for sent in reversed(list(history)):
        for number in reversed(sent.numbers):
            if len(steps) < MAX_CASES and sent.cases.configurations[number].elements <= _MAX_ELEMENTS:
                case = sent.cases[number]
                steps.setdefault(case.id, _Step(case, sent))
    return list(reversed(steps.values()))
