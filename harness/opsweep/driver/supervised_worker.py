"""One backend for the length of a run: its worker is started on demand, and again whenever it is lost."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, count, repeat

from opsweep.backend import BadOption, Unavailable
from opsweep.driver.earlier_harm import MAX_CASES, HarmSearch, Sent
from opsweep.driver.workers import Worker
from opsweep.judging.batch import Batch
from opsweep.judging.judge import judge
from opsweep.verdicts import Outcome, Output
from opsweep.wire.pipe import Lost
from opsweep.wire.protocol import Message, Request
from opsweep.wire.reply import MalformedReply, read_results, stated_outcome
from opsweep_cases.case import Case

STUCK = "Every later case raised too, until the worker was restarted."
_NO_OUTPUT = ("error", "unsupported", "skipped")
# For a backend that has never given an output, and may never give one.
_MAX_BLIND_RESTARTS = 6


class BatchFailed(Lost):
    """A backend raised for a whole batch, and its worker is still sound."""


class SupervisedWorker:
    def __init__(
        self, start: Callable[[], Worker], worker: Worker | None = None, search: HarmSearch | None = None
    ) -> None:
        self._start = start
        self.search = search
        self.history: deque[Sent] = deque(maxlen=MAX_CASES)  # of this process; the next has another
        self._worker = worker
        self._serials = count()
        self._canary: tuple[Batch, int] | None = None
        self._blind_restarts = _MAX_BLIND_RESTARTS
        self._our_mistakes: set[str] = set()  # those that a new worker made too
        self.is_fresh = True  # the worker has run no case yet
        self.has_answered = False
        self.ran_on: dict[int, str] = {}  # by the number of a case, where the backend says
        self.meanwhile: Iterator[None] = iter(())  # work to do, a step at a time, while the worker is busy

    def wake(self) -> None:
        """Starts the worker ahead of need. If that fails, it does so again when the worker is needed."""
        with suppress(BadOption, Unavailable):
            self._worker = self._worker or self._start()

    def attempt(self, batch: Batch, numbers: Sequence[int], extra_seconds: float = 0) -> dict[int, Outcome]:
        """Runs and judges some of a batch's cases. Raises Lost, or Unavailable if a restart fails."""
        try:
            outcomes = self._exchange(batch, numbers, extra_seconds)
        except BatchFailed as failure:
            if self._is_stuck():
                raise self._stuck(failure.message, started=failure.started) from None
            self._distrust()
            raise
        self._confirm_our_mistakes(batch, numbers, outcomes)
        errors = []
        for position in reversed(range(len(numbers))):
            verdict = outcomes[numbers[position]].verdict
            if verdict not in _NO_OUTPUT:
                self._remember(batch, numbers[position])
                break
            errors += [position] * (verdict == "error")
        if errors and (self._is_stuck() or self._only_stuck(batch, numbers, errors)):
            raise self._stuck(outcomes[numbers[errors[-1]]].message, started=errors[-1] + 1)
        if errors and len(numbers) == 1:
            self._distrust()
        return outcomes

    def _confirm_our_mistakes(
        self, batch: Batch, numbers: Sequence[int], outcomes: dict[int, Outcome]
    ) -> None:
        """Raises Lost if a new worker is sound: an engine that writes astray can break our code too."""
        for number in [number for number, outcome in outcomes.items() if outcome.verdict == "skipped"]:
            if (message := outcomes[number].message) not in self._our_mistakes:
                self.close()
                if self._exchange(batch, [number])[number].verdict != "skipped":
                    self.close()
                    lost = Lost("crash", f"the worker's memory seems damaged: {message.partition(': ')[2]}")
                    lost.started = numbers.index(number) + 1
                    raise lost
                self._our_mistakes.add(message)

    def _exchange(self, batch: Batch, numbers: Sequence[int], extra_seconds: float = 0) -> dict[int, Outcome]:
        self._worker = self._worker or self._start()
        self.is_fresh = False
        request = batch.request(numbers, next(self._serials))._replace(extra_seconds=extra_seconds)
        self.history.append(sent := Sent(batch.cases, numbers, batch.seed, batch.conventions))
        try:
            reply, data = self._worker.run(request, self.meanwhile)
            if reply.get("type") != "failed":
                results = read_results(reply, len(numbers))
                self._note_targets(numbers, results)
                outcomes = judge(batch, numbers, results, data)
                self.has_answered = True
                return outcomes
            outcome = stated_outcome(reply)
            self.has_answered = True
        except MalformedReply as error:
            self.close()
            raise Lost("crash", f"the worker broke the protocol: {error}") from None
        except (Lost, KeyboardInterrupt) as error:
            if isinstance(error, Lost) and error.started:
                self.history[-1] = sent._replace(numbers=numbers[: error.started])
            self.close()
            raise
        if len(numbers) == 1:
            return {numbers[0]: outcome}
        raise BatchFailed(outcome.verdict, outcome.message)

    def _note_targets(self, numbers: Sequence[int], results: Sequence[Output | Outcome]) -> None:
        targets = list(map(getattr, results, repeat("ran_on"), repeat("")))
        self.ran_on.update(zip(compress(numbers, targets), filter(None, targets), strict=True))

    def _remember(self, batch: Batch, number: int) -> None:
        """Keeps a small case that gave an output, to ask later whether the device still works."""
        if self._canary is None and sum(column.nbytes for column in batch.inputs.columns) < 1 << 25:
            self._canary = batch, number

    def _is_stuck(self) -> bool:
        """After a sticky device error every case raises, also one that ran before."""
        if self._canary is None:
            return False
        batch, number = self._canary
        # The canary's number may be that of a case in the batch at hand.
        ran_on, self.ran_on = self.ran_on, {}
        try:
            return self._exchange(batch, [number])[number].verdict == "error"
        except Lost:
            return True
        finally:
            self.ran_on = ran_on

    def _distrust(self) -> None:
        """With no case known to run, only a new worker is sure to be sound after an error."""
        if self._canary is None and self._blind_restarts:
            self._blind_restarts -= 1
            self.close()

    def _only_stuck(self, batch: Batch, numbers: Sequence[int], errors: Sequence[int]) -> bool:
        """With no case known to run, a new worker shows whether the last error was its case's own."""
        if self._canary is not None or len(errors) < 2 or not self._blind_restarts:
            return False
        self._blind_restarts -= 1
        self.close()
        last = numbers[errors[0]]
        try:
            runs_alone = self._exchange(batch, [last])[last].verdict not in _NO_OUTPUT
        except Lost:
            return False
        if runs_alone:
            self._remember(batch, last)
        return runs_alone

    def _stuck(self, message: str, started: int) -> Lost:
        self.close()
        lost = Lost("error", f"{message}\n{STUCK}")
        lost.started = started
        return lost

    def script(self, batch: Batch) -> str | None:
        """The backend's own source for a batch of one case, if it can give one."""
        source = self._ask(batch.request([0], next(self._serials))._replace(type="script")).get("source")
        return source if isinstance(source, str) else None

    def offer(self, cases: Sequence[Case]) -> Message:
        return self._ask(Request("offer", next(self._serials), cases, (), ()))

    def _ask(self, request: Request) -> Message:
        """For a request that the sweep can do without. Whatever went wrong shows when the cases run."""
        try:
            self._worker = self._worker or self._start()
            return self._worker.run(request, iter(()))[0]
        except (BadOption, Lost, Unavailable):
            self.close()
            return {}
        except KeyboardInterrupt:
            self.close()
            raise

    def close(self) -> None:
        worker, self._worker = self._worker, None
        self.is_fresh = True
        self.history = deque(maxlen=MAX_CASES)
        if worker is not None:
            worker.close()
