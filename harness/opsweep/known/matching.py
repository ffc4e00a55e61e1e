"""Decides which of one group's failures are known."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypedDict

from opsweep.driver.running_backends import RunningBackend
from opsweep.known.baseline import FAILING_STATES, NOT_FAILING, NOT_RUN, Baseline, is_no_worse, state_of
from opsweep.known.corrections import corrected
from opsweep.known.packing import split_id
from opsweep.known.rule import KnownFailure
from opsweep.known.setup import Setup
from opsweep.results.format import Failure, Standing
from opsweep.verdicts import PASS, Outcome
from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList
from opsweep_cases.groups import Group, named_group
from opsweep_cases.operators import nodes_of
from opsweep_cases.validate import valid_among

# Of a case that an intermittent rule matches. At even odds, it fails them all once in a million.
_TRIES_ALONE = 20

# Runs cases with the data of a seed.
Rerun = Callable[[CaseList, int], Sequence[Outcome]]


class Review(TypedDict):
    rule_counts: dict[str, dict[str, int]]  # by rule: those of RuleCounts that are not 0
    fixed: list[str]
    problems: list[str]


class _Earlier(NamedTuple):
    """A case in a baseline."""

    state: str
    seed: int


def setup_of(backend: RunningBackend) -> Setup:
    return Setup.of(backend.spec.name, backend.options, backend.greeting.description)


def rules_for(backend: RunningBackend, rules: Iterable[KnownFailure]) -> list[KnownFailure]:
    setup = setup_of(backend)
    return [rule for rule in rules if rule.is_for(setup)]


class GroupRules:
    def __init__(
        self, rules: Iterable[KnownFailure], backend: RunningBackend, group: Group, seed: int
    ) -> None:
        self._label, self._cases, self._seed = backend.spec.label, group.cases(), seed
        self._backend, self._all_rules = backend, [rule for rule in rules if rule.knows(group.edition)]
        own = [rule for rule in self._all_rules if rule.may_cover(group.first_case)]
        self._rules = rules_for(backend, own)
        self._baselines = {rule: rule.baselines_for(setup_of(backend), seed) for rule in self._rules}
        # By id and seed: what a case gave when it was run again with a baseline's data.
        self._retried: dict[tuple[str, int], str] = {}

    def find(self, case: Case, outcome: Outcome) -> KnownFailure | None:
        """The rule that excuses a failure. If the failure may be luck, `retry` can still take that back."""
        for rule in self._expecting(case, outcome):
            change = self._change(rule, case, outcome)
            if change is None:
                return rule
            retried = self._retried.get((case.id, change.seed), change.state)
            if (rule.intermittent or change.seed != self._seed) and is_no_worse(retried, change.state):
                return rule
        return None

    def of_node(self, node: Case) -> "GroupRules":
        return GroupRules(self._all_rules, self._backend, named_group(node), self._seed)

    def may_excuse(self, case: Case, outcome: Outcome) -> bool:
        """Before a graph's nodes have run alone. Their known crashes must not cut its group off."""
        is_lost = outcome.verdict == "crash" and self._cases.operator.has_nodes
        nodes = valid_among(nodes_of(case) if is_lost else ())
        return bool(self.find(case, outcome)) or any(self.of_node(n).find(n, outcome) for n in nodes)

    def harmful(self) -> set[int]:
        """The numbers of the cases that may damage their process."""
        ids = {each for rule in self._rules if rule.is_harmful for each in rule.covered(self._cases).ids()}
        return {number for number, each in enumerate(self._cases.ids()) if each in ids} if ids else set()

    def retry(self, outcomes: Sequence[Outcome], rerun: Rerun) -> None:
        """Tells luck from a change in the backend, by running cases again with their baseline's data."""
        by_seed: dict[int, list[int]] = defaultdict(list)
        intermittent: list[tuple[int, _Earlier]] = []
        for number, case, outcome in self._failures(outcomes):
            rules = list(self._expecting(case, outcome))
            changes = {rule: change for rule in rules if (change := self._change(rule, case, outcome))}
            if len(changes) == len(rules):
                intermittent += [(number, change) for rule, change in changes.items() if rule.intermittent]
                for seed in {change.seed for change in changes.values()} - {self._seed}:
                    by_seed[seed].append(number)
        for seed, numbers in by_seed.items():
            self._run_again(numbers, seed, rerun)
        has_regressed = False
        for number, earlier in intermittent:
            # One case that always fails settles the run, and the rest might each cost a new worker.
            tries = range(1 if has_regressed else _TRIES_ALONE)
            states = (self._run_again([number], earlier.seed, rerun)[0] for _ in tries)
            has_regressed |= not any(is_no_worse(state, earlier.state) for state in states)

    def _run_again(self, numbers: Sequence[int], seed: int, rerun: Rerun) -> list[str]:
        cases = self._cases.only(numbers)
        states = [state_of(outcome.verdict, outcome.severity) for outcome in rerun(cases, seed)]
        self._retried.update({(each, seed): state for each, state in zip(cases.ids(), states, strict=True)})
        return states

    def standing(self, case: Case, outcome: Outcome) -> Standing:
        """The keys that a failure gains in the results."""
        if rule := self.find(case, outcome):
            earlier = self._earlier(rule, case.id)
            is_unseen = rule.format > 1 and not (earlier and earlier.state in FAILING_STATES)
            return {"rule": rule.name, "unseen": True} if is_unseen else {"rule": rule.name}
        state = state_of(outcome.verdict, outcome.severity)
        for rule in self._rules:
            earlier = self._earlier(rule, case.id)
            is_changed = earlier and not is_no_worse(state, earlier.state) and rule.covers(case)
            if (
                earlier
                and is_changed
                and (earlier.state != NOT_FAILING or rule.expects(state, outcome.message))
            ):
                return {"refused_by": rule.name, "baseline": earlier.state}
        return {}

    def review(self, outcomes: Sequence[Outcome], failures: Iterable[Failure]) -> Review:
        """Each rule's counts, and a problem for each rule that is fixed."""
        counts = defaultdict(Counter[str], {rule.name: Counter[str]() for rule in self._rules})
        for failure in failures:
            if failure["known"]:
                counts[failure["rule"]].update(["failures", *["unseen"] * ("unseen" in failure)])
            elif "refused_by" in failure:
                change = "regressed" if failure["baseline"] == NOT_FAILING else "worsened"
                counts[failure["refused_by"]][change] += 1
        passing = self._cases.only([n for n, each in enumerate(outcomes) if each is PASS] if counts else ())
        covered = {rule: set(rule.covered(passing).ids()) for rule in self._rules}
        # Each is counted once, and none that may have passed by luck.
        counted = set[str]().union(*(ids for rule, ids in covered.items() if not rule.is_steady))
        for rule, ids in covered.items():
            mended = {
                each for own in self._of_this_seed(rule) for each in ids - counted if own.has_failed(each)
            }
            counts[rule.name].update(passes=len(ids), mended=len(mended))
            counted |= mended
        fixed = [rule for rule, ids in covered.items() if rule.witness in ids and self._must_fail(rule)]
        declared = [each.name for each in self._backend.greeting.conventions]
        return {
            "rule_counts": {name: dict(+own) for name, own in counts.items() if +own},
            "fixed": [rule.name for rule in fixed],
            "problems": [
                *(
                    self._fixed_problem(rule)
                    for rule in fixed
                    if not corrected(rule.format, rule.witness, declared)
                ),
                *self._stale_problems(),
            ],
        }

    def _failures(self, outcomes: Sequence[Outcome]) -> Iterator[tuple[int, Case, Outcome]]:
        baselines = self._baselines.items()
        if any(rule.intermittent or each.seed != self._seed for rule, own in baselines for each in own):
            yield from ((n, self._cases[n], each) for n, each in enumerate(outcomes) if each.fails)

    def _expecting(self, case: Case, outcome: Outcome) -> Iterator[KnownFailure]:
        state = state_of(outcome.verdict, outcome.severity)
        return (rule for rule in self._rules if rule.expects(state, outcome.message) and rule.covers(case))

    def _earlier(self, rule: KnownFailure, case_id: str) -> _Earlier | None:
        found = (_Earlier(each.state(case_id), each.seed) for each in self._baselines[rule])
        return next((each for each in found if each.state != NOT_RUN), None)

    def _change(self, rule: KnownFailure, case: Case, outcome: Outcome) -> _Earlier | None:
        """The case in the rule's baseline, if it did better there."""
        earlier = None if rule.varying else self._earlier(rule, case.id)
        if not earlier or is_no_worse(state_of(outcome.verdict, outcome.severity), earlier.state):
            return None
        # A fault that comes and goes, such as a crash, may have hidden this one in the baseline's run.
        was_hidden = earlier.state != NOT_FAILING and any(
            not each.is_steady and each.expects(earlier.state, None) and each.covers(case)
            for each in self._rules
        )
        return None if was_hidden else earlier

    def _of_this_seed(self, rule: KnownFailure) -> list[Baseline]:
        return [each for each in self._baselines[rule][:1] if each.seed == self._seed]

    def _must_fail(self, rule: KnownFailure) -> bool:
        """Whether its witness would have failed, had nothing been fixed."""
        is_due = any(each.state(rule.witness) != NOT_FAILING for each in self._of_this_seed(rule))
        return rule.is_steady and (is_due or not rule.baselines)

    def _fixed_problem(self, rule: KnownFailure) -> str:
        advice = "Update the file." if rule.baselines else "Remove the rule, or narrow its versions."
        return f"{rule.name} is fixed on {self._label}: its witness {rule.witness} passes. {advice}"

    def _stale_problems(self) -> list[str]:
        prefix, _ = split_id(self._cases.prefix)
        files = {r.file for r, own in self._baselines.items() if any(each.is_stale(prefix) for each in own)}
        return [
            f"The baseline in {file} is for other cases of {prefix} than this opsweep lists. Update the file."
            for file in sorted(files)
        ]
