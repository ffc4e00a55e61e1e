"""How long findings may take."""

import os
import time

VARIABLE = "OPSWEEP_FINDINGS_SECONDS"

# Of the time that the command took before them. The rest is a margin for their scripts and their report.
_SHARE = 0.7


def allowed_seconds(began: float, notices: list[str]) -> float:
    if (text := os.environ.get(VARIABLE, "").strip()).replace(".", "", 1).isdecimal():
        return float(text)
    if text:
        notices.append(f"{VARIABLE} was ignored: {text!r} is not a number of seconds.")
    return _SHARE * (time.monotonic() - began)


class OutOfTime(Exception):
    pass


class Budget:
    """Learning always runs to its end, and cases are run again in the time that it leaves."""

    def __init__(self, seconds: float) -> None:
        self._deadline = self._turn_ends = time.monotonic() + seconds
        self._has_waited = False
        self.has_run_out = False  # in this turn

    def begin_turn(self, share: float) -> None:
        """The work that follows may take this share of what is left."""
        now = time.monotonic()
        self._turn_ends = now + share * (self._deadline - now)
        self.has_run_out = False

    def forgive_a_hang(self, seconds: float) -> None:
        """The first only. It would otherwise take the time of all the findings that follow."""
        if not self._has_waited:
            self._has_waited = True
            self._deadline += seconds

    def end(self) -> None:
        self._deadline = self._turn_ends = time.monotonic()

    def check(self, seconds_needed: float) -> None:
        """Raises OutOfTime. A turn may overrun, but not past the deadline."""
        now = time.monotonic()
        if now >= self._turn_ends or now + seconds_needed >= self._deadline:
            self.has_run_out = True
            raise OutOfTime
