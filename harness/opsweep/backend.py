"""What the author of a Python backend writes against."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from opsweep.memory.guarded_inputs import GuardedInputs
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.spelling import unknown


class Unsupported(Exception):
    """The backend lacks this case. The message says why. Never counted as a pass."""


class UnsupportedTypes(Unsupported):
    """It lacks the operator for these dtypes, the output's too, whatever the shapes. Checked first."""


class Fallback(Exception):
    """Another target than the one asked for ran this case. The message names it."""


class Unavailable(Exception):
    """The backend cannot start here. The message says what is missing."""


class BadOption(Exception):
    """The command line asks a backend for something that does not exist."""


class MemoryFault(Exception):
    """The case wrote outside its output."""


@dataclass(frozen=True)
class Convention:
    """A documented departure from a default rule. Empty `ops` or `dtypes` means all of them."""

    name: str
    source: str
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    ulps: int = 0


class Answer(NamedTuple):
    """An output, with what the backend knows about it."""

    output: Array
    ran_on: str = ""  # the target that the engine says computed it
    note: str = ""  # added to the message if the output is wrong


Result = Array | Answer | Exception


class Backend:
    """Subclass this and define `run`. Options from the command line arrive as keyword strings."""

    device: str = "cpu"
    # "all", a list of operators, or a mapping from operator to dtypes. It is given no other case.
    supported_operators: str | Collection[str] | Mapping[str, Collection[str]] | None = None
    features: Collection[str] = ()
    conventions: Sequence[Convention] = ()
    # If no target was named, the sweep runs on each of these in a worker of its own.
    targets: Sequence[str] = ()
    # Like devices. If no target was named, pytest's workers take these in turn, under one label.
    shared_targets: Sequence[str] = ()

    _send: ClassVar[Callable[[dict[str, Any]], None] | None] = None

    def run(self, case: Case, inputs: Sequence[Array]) -> Array | Answer:
        """Computes one case."""
        if type(self).run_batch is Backend.run_batch:
            raise NotImplementedError(f"{type(self).__name__} must define run(case, inputs)")
        [result] = self.run_batch([case], [inputs])
        if isinstance(result, Exception):
            raise result
        return result

    def run_batch(self, cases: Sequence[Case], inputs: Sequence[Sequence[Array]]) -> Iterable[Result]:
        """Computes cases of one operator and dtypes. Gives an output, or an exception, for each."""
        for case, case_inputs in zip(cases, inputs, strict=True):
            try:
                yield self.run(case, case_inputs)
            except Exception as error:
                yield error

    def describe(self) -> Mapping[str, str]:
        """Any of "device", "driver", "version", "vector_level" and "proof" (how `Answer.ran_on` is known)."""
        return {}

    def script(self, case: Case, inputs: Sequence[Array]) -> str | None:
        """Python source that defines `run(inputs)` for this case without opsweep, for reproducers."""
        return None

    def _started(self, location: str, options: Mapping[str, str]) -> Mapping[str, str]:
        """The worker calls it, since a subclass may skip our constructor. It adds to the description."""
        return {}

    def _run_guarded(self, cases: Sequence[Case], inputs: GuardedInputs) -> Iterable[Result]:
        """What the worker calls. A device takes the inputs as one block, and needs no array for each."""
        return self.run_batch(cases, inputs.by_case)

    def _refusal(self, case: Case) -> Unsupported | None:
        """Where this is defined, a batch that it refuses whole is spared the making of its inputs."""
        return None

    @contextmanager
    def building(self, what: str) -> Iterator[None]:
        """Time spent in here counts against the limit for builds, not the one for a case."""
        send = Backend._send or (lambda message: None)
        send({"type": "building", "what": what})
        try:
            yield
        finally:
            send({"type": "built"})


def choose(option: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise BadOption(unknown(option, value, choices))
    return value
