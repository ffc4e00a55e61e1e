"""One backend's saved results, in the terms of a known-failures file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from opsweep.driver.specs import split_specs
from opsweep.judging.severity import severity_of_kind
from opsweep.known.baseline import NOT_FAILING, NOT_RUN, Baseline, state_of
from opsweep.known.packing import listed_groups, listed_prefixes, prefix_of, split_id
from opsweep.known.rule import KnownFailure
from opsweep.known.setup import Setup
from opsweep.results.case_verdicts import ListedCases
from opsweep.results.format import Failure as SavedFailure
from opsweep.results.format import Results
from opsweep.results.loading import ResultsError
from opsweep_cases.case import Case
from opsweep_cases.case_set import DEPTHS, FIRST_EDITION
from opsweep_cases.operators import OPS
from opsweep_cases.parse import parse_case


class Failure(NamedTuple):
    case: Case
    state: str
    message: str | None = None  # a baseline keeps none
    finding: int = -1
    excused_by: str = ""  # the name of a rule
    is_harmful: bool = False  # to its process

    def is_within(self, rule: KnownFailure) -> bool:
        return rule.expects(self.state, self.message) and rule.may_cover(self.case) and rule.covers(self.case)


class FinishedRun:
    def __init__(self, results: Results, label: str, cases: ListedCases) -> None:
        self._backend = backend = results["backends"][label]
        [spec] = split_specs(label)
        options = backend.get("options", spec.options)
        self.setup = Setup.of(spec.name.removeprefix("./"), options, backend["description"])
        self.seed: int = results["seed"]
        self._depth: str = results["selection"]["depth"]
        self._cases = cases
        self._saved = [each for each in results["failures"] if each["backend"] == label]
        # Rules are for a graph's failing node, where it has one.
        self.failures = [_failure(each.get("node", each), each["finding"]) for each in self._saved]
        self._states: dict[str, dict[str, str]] = {}

    def replaces(self, baseline: Baseline) -> bool:
        same = baseline.setup._replace(name=self.setup.name, version=self.setup.version) == self.setup
        return same and baseline.seed == self.seed and baseline.setup.is_on_device_of(self.setup)

    def state(self, case_id: str) -> str:
        prefix, configuration = split_id(case_id)
        return self._states_of(prefix).get(configuration, NOT_RUN)

    def baseline(self, rules: Sequence[KnownFailure], earlier: Baseline | None) -> Baseline:
        """For the cases that these rules may cover. Those that did not run keep their earlier states."""
        depth = max(self._depth, earlier.depth if earlier else self._depth, key=DEPTHS.index)
        edition = max(self._edition, earlier.edition if earlier else FIRST_EDITION)
        prefixes = {*self._groups_by_prefix, *(earlier.cases if earlier else ())}
        ops = {op for rule in rules for op in rule.ops or OPS}
        prefixes.update(prefix for op in ops for prefix in listed_prefixes(depth, op))
        cases: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for prefix in sorted(prefixes):
            if any(rule.may_cover_prefix(prefix) for rule in rules):
                for configuration, state in self._departures(depth, edition, prefix, earlier):
                    cases[prefix][state].append(configuration)
        return Baseline(self.setup, depth, edition, self.seed, dict(cases))

    def _departures(
        self, depth: str, edition: int, prefix: str, earlier: Baseline | None
    ) -> Iterator[tuple[str, str]]:
        """The configurations of which a baseline must say something, with their states."""
        groups = listed_groups(depth, edition, prefix)
        listed = {configuration.text for group in groups for configuration in group.configurations}
        # A variant that the backend lacks never runs, which need not be spelt out for every operator.
        offered = [group for group in groups if set(group.features) <= set(self._backend["features"])]
        states = {configuration.text: NOT_RUN for group in offered for configuration in group.configurations}
        kept = earlier.states(prefix) if earlier and not earlier.is_stale(prefix) else {}
        for known in (kept, self._states_of(prefix)):
            states.update(item for item in known.items() if item[1] != NOT_RUN)
        return (item for item in states.items() if item[1] != NOT_FAILING or item[0] not in listed)

    @cached_property
    def _groups_by_prefix(self) -> dict[str, list[tuple[str, list[str]]]]:
        groups = defaultdict(list)
        for name, stored in self._backend["groups"].items():
            if not (group := self._cases.group(name, stored[0])):
                raise ResultsError(
                    f"that run has other cases in {name} than this opsweep lists; run it again"
                )
            groups[prefix_of(group)].append((name, stored))
        return dict(groups)

    @cached_property
    def _edition(self) -> int:
        """The latest that ran."""
        groups = (self._cases.group(name, digest) for name, (digest, _) in self._backend["groups"].items())
        return max((group.edition for group in groups if group), default=FIRST_EDITION)

    @cached_property
    def _failing_states(self) -> dict[str, str]:
        return {each["case"]: _state(each) for each in self._saved}

    def _states_of(self, prefix: str) -> dict[str, str]:
        if prefix not in self._states:
            verdicts, _ = self._cases.verdicts(self._groups_by_prefix.get(prefix, ()))
            self._states[prefix] = {
                split_id(case_id)[1]: self._failing_states.get(case_id) or state_of(verdict, "")
                for case_id, verdict in verdicts.items()
            }
        return self._states[prefix]


def _state(saved: SavedFailure) -> str:
    return state_of(saved["verdict"], saved.get("severity") or severity_of_kind(saved.get("error_kind", "")))


def _failure(saved: SavedFailure, finding: int) -> Failure:
    return Failure(
        parse_case(saved["case"]),
        _state(saved),
        saved["message"],
        finding,
        saved.get("rule", ""),
        "followed_by" in saved,
    )
