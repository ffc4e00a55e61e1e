"""How far a run has come: one line that is rewritten on a terminal, and plain lines elsewhere."""

import sys
import time
from typing import Any

_TERMINAL_SECONDS, _PLAIN_SECONDS = 0.2, 10
# Before that, the first groups say little about the rest.
_SECONDS_TO_ESTIMATE = 3
_ERASE = "\r\x1b[K"


class Progress:
    def __init__(self, terminal: Any, *, is_alone: bool) -> None:
        """`is_alone` if pytest writes nothing between these lines."""
        self._terminal, self._is_alone = terminal, is_alone
        self._rewrites = is_alone and sys.stdout.isatty()
        self._last = time.monotonic()
        self._first: tuple[float, int] | None = None  # when the first group ended, and the cases by then

    def advance(self, cases: int, planned: int, failed: int) -> None:
        """`planned` is 0 while the cases are still being listed."""
        now = time.monotonic()
        began, at_first = self._first = self._first or (now, cases)
        if now - self._last < (_TERMINAL_SECONDS if self._rewrites else _PLAIN_SECONDS):
            return
        of_all = f" of {planned:,}" * bool(planned)
        self._last, line = now, f"{cases:,}{of_all} cases, {failed:,} failed"
        if not planned:
            line += ", still listing the rest"
        elif now - began >= _SECONDS_TO_ESTIMATE and cases > at_first:
            line += f", about {spell_duration((planned - cases) * (now - began) / (cases - at_first))} left"
        self.say(line)

    def say(self, line: str) -> None:
        if self._rewrites:
            # A line that wraps could not be erased.
            self._terminal.write(_ERASE + line[: self._terminal._tw.fullwidth - 1], flush=True)
        else:
            self._terminal.write("\n" * (not self._is_alone) + f"{line}\n", flush=True)

    def end(self) -> None:
        if self._rewrites:
            self._terminal.write(_ERASE, flush=True)


def spell_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
