"""Applies known-failure rules to one group's outcomes."""

from collections.abc import Iterable, Sequence
from typing import Any

from opsweep.driver.roster import Member
from opsweep.known.rule import KnownFailure
from opsweep.verdicts import PASS, Outcome
from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList


def rules_for(member: Member, rules: Iterable[KnownFailure]) -> list[KnownFailure]:
    options = {**member.greeting.options, **member.spec.options}
    version = member.greeting.description.get("version", "")
    return [rule for rule in rules if rule.is_for(member.spec.name, options, version)]


class GroupRules:
    def __init__(self, rules: Iterable[KnownFailure], member: Member, any_case: Case) -> None:
        self._label = member.spec.label
        self._rules = rules_for(member, [rule for rule in rules if rule.may_cover(any_case)])

    def find(self, case: Case, verdict: str, message: str) -> KnownFailure | None:
        return next(
            (rule for rule in self._rules if rule.expects(verdict, message) and rule.covers(case)), None
        )

    def review(self, cases: CaseList, outcomes: Sequence[Outcome]) -> dict[str, Any]:
        """The passing cases that each rule covers, and a problem for each rule that is fixed."""
        passing = cases.only(
            [n for n, outcome in enumerate(outcomes) if outcome is PASS] if self._rules else ()
        )
        covered = {rule: list(rule.covered(passing).ids()) for rule in self._rules}
        fixed = [rule for rule, ids in covered.items() if not rule.varying and rule.witness in ids]
        return {
            "covered_passes": {rule.name: len(ids) for rule, ids in covered.items() if ids},
            "fixed": [rule.name for rule in fixed],
            "problems": [
                f"{rule.name} is fixed on {self._label}: its witness {rule.witness} passes. "
                "Remove the rule, or narrow its versions."
                for rule in fixed
            ],
        }
