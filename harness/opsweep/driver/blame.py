"""Runs a batch to its end, and settles which case is to blame for each thing that goes wrong."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from opsweep.driver.earlier_harm import Harm, Sent
from opsweep.driver.supervised_worker import BatchFailed, SupervisedWorker
from opsweep.judging.batch import Batch
from opsweep.verdicts import PASS, Outcome
from opsweep.wire.pipe import Lost
from opsweep_cases.case import Case

# In one group. A sticky device error counts as a crash.
MAX_CRASHES = 10
MAX_HANGS = 3
# How much longer a batch may take than its cases do one by one.
_SLOWER_TOGETHER = 2

IsKnown = Callable[[Case, Outcome], object]  # true for a failure that a rule excuses


@dataclass
class LateDeaths:
    """Those that came in a case which does no harm alone."""

    harms: list[Harm] = field(default_factory=list)  # their cases may be of earlier batches
    unexplained: list[str] = field(default_factory=list)  # the messages of those that came in a refused case


def run_batch(
    worker: SupervisedWorker,
    batch: Batch,
    *,
    batched: bool,
    case_timeout: float,
    is_known: IsKnown = lambda case, outcome: False,
    harmful: Collection[int] = (),
    late: LateDeaths | None = None,
    excused: Mapping[int, Outcome] | None = None,
) -> list[Outcome]:
    """`batched` means that the backend runs cases together, so that one can spoil another.

    The `harmful` cases are known to damage their process, so they run last, and it ends with them.
    Those that are `excused` do not run.
    """
    numbers, excused = range(len(batch.cases)), excused or {}
    harmful = {*harmful} - excused.keys()
    left_out = harmful | excused.keys()
    trial = _Trial(worker, batch, batched, case_timeout, is_known, late)
    outcomes = trial.settle([n for n in numbers if n not in left_out] if left_out else numbers)
    outcomes |= excused
    if harmful:
        outcomes |= _Trial(worker, batch, batched, case_timeout, is_known, are_harmful=True).settle(
            sorted(harmful)
        )
        worker.close()
    # A number that is missing raises here; it can never pass by default.
    return list(map(outcomes.__getitem__, numbers))


class _Trial:
    def __init__(
        self,
        worker: SupervisedWorker,
        batch: Batch,
        batched: bool,
        case_timeout: float,
        is_known: IsKnown,
        late: LateDeaths | None = None,
        are_harmful: bool = False,
    ) -> None:
        self._late, self._are_harmful = late, are_harmful
        self._worker = worker
        self._batch = batch
        self._batched = batched
        self._case_timeout = case_timeout
        self._is_known = is_known
        self._losses: Counter[str] = Counter()
        self._settled: set[int] = set()  # cases whose outcome comes from a run alone
        self.outcomes: dict[int, Outcome] = {}

    def settle(self, numbers: Sequence[int]) -> dict[int, Outcome]:
        self._run(numbers)
        self._confirm_failures()
        return self.outcomes

    def _run(self, numbers: Sequence[int]) -> None:
        queue = [numbers]
        while queue:
            if not (part := queue.pop()):
                continue
            # Cases that ran before the last crash still get their verdicts.
            if (reason := self._cut_off()) and not (queue and part[-1] < max(self._settled)):
                self.outcomes.update(dict.fromkeys(part, Outcome("skipped", reason)))
            elif len(part) == 1:
                self._run_alone(part[0])
            else:
                queue += self._run_together(part)

    def _cut_off(self) -> str:
        if self._losses["timeout"] >= MAX_HANGS:
            return f"cut off after {MAX_HANGS} hangs in one group"
        if self._losses["crash"] + self._losses["error"] >= MAX_CRASHES:
            return f"cut off after {MAX_CRASHES} crashes in one group"
        return ""

    def _run_together(self, numbers: Sequence[int]) -> list[Sequence[int]]:
        """Gives the parts that are left to run, the earliest last."""
        history = self._worker.history
        try:
            self.outcomes.update(self._worker.attempt(self._batch, numbers))
        except Lost as lost:
            # Without a tick to go by, any of the cases may be the one.
            if self._batched or not lost.started:
                return [self._find_culprit(numbers, lost, history)]
            at = lost.started - 1
            self._suspect(numbers[at], lost, history)
            return [numbers[at + 1 :], numbers[:at]]
        return []

    def _find_culprit(self, numbers: Sequence[int], lost: Lost, history: Iterable[Sent]) -> Sequence[int]:
        """Runs cases alone until one is lost too, and gives those that are left."""
        began = time.monotonic()
        for at, number in enumerate(numbers):
            if self._run_alone(number):
                return numbers[at + 1 :]
        seconds_alone = time.monotonic() - began
        if lost.verdict == "timeout" and seconds_alone > self._case_timeout / 2:
            try:
                self._run_with_more_time(numbers, _SLOWER_TOGETHER * seconds_alone)
                return []
            except Lost as lost_again:
                lost = lost_again
        raised_alone = isinstance(lost, BatchFailed) and any(
            self.outcomes[n].verdict == lost.verdict for n in numbers
        )
        if not raised_alone and lost.verdict != "unsupported":
            # Cases that run together share the tick of the first.
            begun = numbers[max(lost.started - 1, 0) :]
            ran = [n for n in begun if self.outcomes[n].verdict != "unsupported"]
            is_placed = lost.started and lost.verdict == "crash"
            self._blame_company((begun if is_placed else ran or begun)[0], lost, history)
        return []

    def _run_with_more_time(self, numbers: Sequence[int], seconds: float) -> None:
        """A batch that answers only at its end may just be slow. Raises Lost if it is not."""
        for number, outcome in self._worker.attempt(self._batch, numbers, extra_seconds=seconds).items():
            if outcome.fails and not self.outcomes[number].fails:
                self.outcomes[number] = outcome
                self._settled.discard(number)

    def _run_alone(self, number: int) -> bool:
        """Whether the worker was lost."""
        was_fresh, history = self._worker.is_fresh, self._worker.history
        self._settled.add(number)
        try:
            self.outcomes.update(self._worker.attempt(self._batch, [number]))
        except Lost as lost:
            if was_fresh:
                self._blame(number, lost, needs_other_cases=False)
            else:
                self._suspect(number, lost, history)
            return True
        return False

    def _suspect(self, number: int, lost: Lost, history: Iterable[Sent]) -> None:
        """For the case in which a worker that had run others was lost."""
        # Among harmful cases, even a refused one may be the last.
        if self._is_known(self._batch.cases[number], lost.outcome) and not self._are_harmful:
            self._blame(number, lost, needs_other_cases=False)
        elif not self._run_alone(number):
            self._blame_company(number, lost, history)

    def _blame_company(self, number: int, lost: Lost, history: Iterable[Sent]) -> None:
        """For a case that has since run alone without a loss."""
        case, search = self._batch.cases[number], self._worker.search
        is_refused = self.outcomes[number].verdict == "unsupported"
        is_new = is_refused or not self._is_known(case, lost.outcome)
        harm = search.find(history) if self._late and search and is_new and lost.verdict == "crash" else None
        if self._late and harm:
            self._late.harms.append(harm)
            self._losses[lost.verdict] += 1
        elif not is_refused:
            self._blame(number, lost, needs_other_cases=True)
        elif self._late:
            self._late.unexplained.append(f"in {case.id}, which it refuses: {lost.message}")
            self._losses[lost.verdict] += 1

    def _blame(self, number: int, lost: Lost, *, needs_other_cases: bool) -> None:
        self._settled.add(number)
        self.outcomes[number] = Outcome(lost.verdict, lost.message, needs_other_cases)
        if not self._is_known(self._batch.cases[number], lost.outcome):
            self._losses[lost.verdict] += 1

    def _confirm_failures(self) -> None:
        """Where a neighbour may have done the harm, runs each failing case again by itself."""
        failing = {
            n: outcome
            for n, outcome in self.outcomes.items()
            if outcome is not PASS and outcome.fails and n not in self._settled
        }
        # A known failure is spared the cost, unless it may have harmed another case.
        failing = {
            n: outcome
            for n, outcome in failing.items()
            if outcome.verdict == "memory" or not self._is_known(self._batch.cases[n], outcome)
        }
        if not self._batched and all(outcome.verdict != "memory" for outcome in failing.values()):
            return
        for number in sorted(failing):
            if not self._cut_off():
                self._run_alone(number)
        doubtful = sorted(number for number in failing if not self.outcomes[number].fails)
        if not doubtful or self._acquitted(doubtful):
            return
        for number in doubtful:
            self.outcomes[number] = replace(failing[number], needs_other_cases=True)

    def _acquitted(self, doubtful: Sequence[int]) -> bool:
        """Whether these fail only beside a case that writes where it must not."""
        for number in sorted(set(self.outcomes) - self._settled):
            if self.outcomes[number].verdict == "pass" and not self._cut_off():
                # A write that jumps its guard band lands in a neighbour, and shows only alone.
                self._run_alone(number)
        culprits = {n for n, outcome in self.outcomes.items() if outcome.verdict in ("memory", "crash")}
        if not culprits:
            return False
        try:
            again = self._worker.attempt(self._batch, sorted(set(self.outcomes) - culprits))
        except Lost:
            return False
        return not any(again[number].fails for number in doubtful if number in again)
