"""The signals that ask a run to stop. Each is taken as Ctrl-C is, so that a cancelled job gets its report."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def _handled(numbers: Iterable[signal.Signals], handler: Any) -> Iterator[None]:
    earlier = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, own in earlier.items():
            signal.signal(number, own)


def interrupting() -> AbstractContextManager[None]:
    """One that is ignored, as under nohup, stays so."""
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    return _handled(heeded, signal.default_int_handler)


def uninterrupted() -> AbstractContextManager[None]:
    return _handled(_SIGNALS, signal.SIG_IGN)


def hold() -> None:
    """They wait until `release`."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)


def release() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
