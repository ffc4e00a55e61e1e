"""What became of each case in the run from which a known-failures file was drafted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opsweep.judging.severity import SEVERITIES
from opsweep.known.packing import Packed, listed_configurations, split_id
from opsweep.known.setup import Setup
from opsweep.verdicts import FAILING

# A case's state is one of these two, the severity of its wrong value, or its other failing verdict.
NOT_FAILING, NOT_RUN = "not-failing", "not-run"
FAILING_STATES = (*SEVERITIES, *(verdict for verdict in FAILING if verdict != "wrong-value"))
STATES = (*FAILING_STATES, NOT_RUN, NOT_FAILING)


def state_of(verdict: str, severity: str) -> str:
    if verdict in FAILING:
        return severity if verdict == "wrong-value" else verdict
    return NOT_RUN if verdict == "skipped" else NOT_FAILING


def verdict_of(failing_state: str) -> str:
    return "wrong-value" if failing_state in SEVERITIES else failing_state


def is_no_worse(state: str, earlier: str) -> bool:
    """Another verdict counts as worse: it is another way to fail."""
    if state in SEVERITIES and earlier in SEVERITIES:
        return SEVERITIES.index(state) <= SEVERITIES.index(earlier)
    return state in (earlier, NOT_FAILING)


class _Unpacked(NamedTuple):
    states: dict[str, str]  # by configuration
    is_stale: bool


@dataclass(frozen=True, eq=False)
class Baseline:
    """A case that its depth and edition list, and that it does not name, did not fail."""

    setup: Setup
    depth: str
    edition: int
    seed: int
    cases: Mapping[str, Mapping[str, Sequence[str | Packed]]]  # by prefix, and then by state
    _unpacked: dict[str, _Unpacked] = field(default_factory=dict, repr=False)

    def state(self, case_id: str) -> str:
        prefix, configuration = split_id(case_id)
        return self._unpack(prefix).states.get(configuration, NOT_RUN)

    def states(self, prefix: str) -> Mapping[str, str]:
        """By configuration."""
        return self._unpack(prefix).states

    def has_failed(self, case_id: str) -> bool:
        return split_id(case_id)[0] in self.cases and self.state(case_id) in FAILING_STATES

    def failures(self) -> Iterator[tuple[str, str]]:
        """Each one's id and state."""
        for prefix in self.cases:
            states = self.states(prefix).items()
            yield from (
                (f"{prefix}/{configuration}", state)
                for configuration, state in states
                if state in FAILING_STATES
            )

    def is_stale(self, prefix: str) -> bool:
        """Whether it was packed for another list of cases than this opsweep has."""
        return prefix in self.cases and self._unpack(prefix).is_stale

    def _unpack(self, prefix: str) -> _Unpacked:
        if prefix not in self._unpacked:
            listed = listed_configurations(self.depth, self.edition, prefix)
            states, is_stale = dict.fromkeys(listed, NOT_FAILING), False
            for state, members in self.cases.get(prefix, {}).items():
                for member in members:
                    configurations = [member] if isinstance(member, str) else member.configurations(listed)
                    is_stale |= configurations is None
                    states.update(dict.fromkeys(configurations or (), state))
            self._unpacked[prefix] = _Unpacked(states, is_stale)
        return self._unpacked[prefix]
