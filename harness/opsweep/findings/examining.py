"""Takes one cause to the backend: shrinks a typical failure, and tests each part of the trigger."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from math import prod
from operator import or_

import numpy as np

from opsweep.findings import probe as limits
from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis import evidence
from opsweep.findings.diagnosis.experiments import Experiments, Tried
from opsweep.findings.diagnosis.neighbours import most_similar
from opsweep.findings.diagnosis.odd_operands import OddOperand, odd_operands, wrong_operands
from opsweep.findings.diagnosis.shrinking import Shrinker, repeats_of, without_literals
from opsweep.findings.diagnosis.strays import strays_among
from opsweep.findings.diagnosis.trials import Trials
from opsweep.findings.grouping.clauses import Cases, OneOf, mirrored
from opsweep.findings.grouping.fitted_clauses import ClauseFitter
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.grouping.revising import COMPLETE, NEARLY_ALL, failing_share, revised
from opsweep.findings.grouping.trigger import Trigger
from opsweep.findings.harm import harm_of, oddities_of
from opsweep.findings.probe import Probe, Probed
from opsweep.judging.symptoms import symptom_in
from opsweep.known.rule import KnownFailure
from opsweep.results.format import Failure
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.operators import OPERATORS, dtype_of, output_shape
from opsweep_cases.traits.of_cases import traits_of

_ROUNDS = 3
_USUAL_DTYPES = ("float32", "int32")
_FAILURES_SAMPLED, _RUNS_FOR_OPERANDS = 4, 40
_DTYPES_TRIED_UNASKED = 2
# So many failures, and so few passes, outweigh a changed case that fails: it has met another fault.
_MANY_FAILURES = 10


class Examination:
    """Its attributes hold what is known so far, whenever time runs out."""

    def __init__(
        self,
        fitter: ClauseFitter,
        cause: Cause,
        failures: Sequence[Failure],
        learnt: Trigger,
        confusable: Sequence[Trigger],
        rules: Sequence[KnownFailure],
    ) -> None:
        """`confusable` are the triggers of causes that look alike, and `rules` its own, if it has one."""
        self._fitter, self._population, self._cause = fitter, fitter.population, cause
        self._learnt = self._trigger = learnt
        self._rules = rules
        self._cases = list(map(self._population.case, cause.rows.tolist()))
        self._harms = list(map(harm_of, self._cases, failures))
        self._preferred = self._in_order_of_preference(failures, confusable)
        self.witness, self.smallest = failures[self._preferred[0]], self._cases[self._preferred[0]]
        self._oddities = oddities_of(self.smallest)
        self._confusable = [each for each in confusable if not each.covers(self.smallest)]
        self.repeats = "not alone" if "needs_other_cases" in self.witness else "untested"
        self.has_varied = False  # whether the witness has failed with other values than in the sweep
        self.run: Probed | None = None  # a failing one of the smallest case
        self.tried = Tried()
        self.operands: list[OddOperand] = []
        self.strays: list[int] = []  # the rows that prove to have another cause

    def _in_order_of_preference(
        self, failures: Sequence[Failure], confusable: Sequence[Trigger]
    ) -> list[int]:
        """First the smallest failure that is typical, shows alone, and meets no other finding's trigger."""
        rows, population = self._cause.rows, self._population
        cases = Cases(population, rows)
        others = (each.within(cases) for each in confusable)
        counts = Counter(case.op for case in self._cases)
        flaws = zip(
            [symptom_in(failure) != self._cause.symptom for failure in failures],
            ["rerun_options" in failure for failure in failures],
            self._harms,
            [len(oddities_of(case)) for case in self._cases],
            np.isin(rows, cases.rows_of(reduce(or_, others, 0))).tolist(),
            [2 * counts[case.op] < max(counts.values()) for case in self._cases],
            (population.elements[rows] > evidence.MAX_ELEMENTS).tolist(),
            *((~population.among("dtype", [each], rows)).tolist() for each in _USUAL_DTYPES),
            # A wrong boolean is right on every other run, and NumPy has no bfloat16.
            population.among("dtype", ("bool", "bfloat16"), rows).tolist(),
            # The run's failures are sorted smallest first.
            population.failure[rows].tolist(),
            range(len(failures)),
            strict=True,
        )
        return [int(each[-1]) for each in sorted(flaws)]

    def carry_out(self, probe: Probe) -> None:
        size = self._population.elements[self._cause.rows[self._preferred[0]]]
        is_risky = self.witness["verdict"] == "timeout" or "followed_by" in self.witness
        if is_risky or self.repeats != "untested" or size > limits.MAX_ELEMENTS:
            return
        trials = Trials(probe, self.witness)
        self.repeats = repeats_of(trials, self.smallest)
        if self.repeats not in ("always", "sometimes"):
            return
        self.has_varied = trials.run(self.smallest).outcome.message not in self.witness["message"]
        experiments = Experiments(trials, self.tried, lambda case: self._is_fair(probe, case))
        for _ in range(_ROUNDS):
            shrinker = Shrinker(trials, self.smallest, self._belongs)
            shrinker.shrink()
            if shrinker.case != self.smallest:
                self.operands = []
            self.smallest, self.run = shrinker.case, trials.run(shrinker.case)
            self._revise()
            before = self._trigger
            # Passes prove nothing of a fault that comes and goes.
            if self.repeats == "always":
                with suppress(OutOfTime):
                    self._find_odd_operands(trials)
                with suppress(OutOfTime):
                    self._test_trigger(probe, trials, experiments)
            if all(map(before.covers, self.tried.failing)):
                break
        with suppress(OutOfTime):
            self._find_strays(trials)

    def _find_strays(self, trials: Trials) -> None:
        """A few failures of shapes may have joined lesser ones by chance, which need their dtype or data."""
        smallest, harm = self.smallest, self._harms[self._preferred[0]]
        is_of_shapes = self.repeats == "always" and smallest.data == "ordinary" and not smallest.literals
        is_doubtful = self._harms.count(harm) < _MANY_FAILURES and self.witness["verdict"] == "wrong-value"
        if not (is_of_shapes and is_doubtful) or self._rules or OPERATORS[smallest.op].is_composite:
            return
        own = zip(self._cause.rows.tolist(), self._cases, self._harms, strict=True)
        self.strays = strays_among({row: case for row, case, each in own if each > harm}, smallest, trials)

    def _revise(self) -> None:
        self._trigger = revised(self._fitter, self._cause.fit, self._learnt, self.smallest, self.tried)

    def _is_fair(self, probe: Probe, case: Case) -> bool:
        is_offered = probe.is_offered(case) or not probe.is_offered(self.smallest)
        is_vacuous = self.witness["verdict"] == "wrong-value" and 0 in output_shape(case)
        # An engine folds a node of constants, and then meets no pattern at all.
        is_vacuous |= "constant_node" in traits_of(case).keys() - traits_of(self.smallest).keys()
        return is_offered and not is_vacuous and not any(each.covers(case) for each in self._confusable)

    def _belongs(self, case: Case) -> bool:
        """Shrinking may cross a lower bound, which came of the sweep's sizes, and may leave its data."""
        return (
            all(rule.may_cover(case) and rule.covers(case) for rule in self._rules)
            and all(each.relation == ">=" for each in self._trigger.unmet(case))
            and oddities_of(case) <= self._oddities
            and not any(each.covers(case) for each in self._confusable)
        )

    def _test_trigger(self, probe: Probe, trials: Trials, experiments: Experiments) -> None:
        probe.check_time()
        passes = self._fitter.passes_of([self.smallest.op])
        is_incomplete = (
            not self._rules and failing_share(self._fitter, self._cause.fit, self._trigger) < COMPLETE
        )
        inside = passes.rows_of(self._trigger.within(passes) * is_incomplete)
        has_few = not self._rules and len(self._cause.rows) < _MANY_FAILURES
        passed = most_similar(self._population, self.smallest, inside)
        experiments.try_nearby(self.smallest, passed, is_doubtful=has_few)
        if self._rules:
            # A person has given the cause.
            return
        self._test_fields(experiments)
        tested: set[Condition] = set()
        while True:
            probe.check_time()
            self._revise()
            own = self._trigger.conditions_for(self.smallest)
            alternatives = sorted(self._trigger.alternatives, key=lambda each: each != own)
            untested = ((each, tests) for tests in alternatives for each in tests if each not in tested)
            if not (found := next(untested, None)):
                return
            condition, tests = found
            tested |= {condition, mirrored(condition)}
            if case := self.smallest if tests == own else self._example_of(tests, trials):
                self._test_condition(
                    experiments, case, condition, [each for each in tests if each != condition]
                )

    def _example_of(self, conditions: tuple[Condition, ...], trials: Trials) -> Case | None:
        """For an alternative that the smallest case does not meet."""
        cases = (self._cases[at] for at in self._preferred)
        case = next((each for each in cases if self._trigger.conditions_for(each) == conditions), None)
        trials.allow(1)
        if not case or max(map(prod, case.shapes)) > evidence.MAX_ELEMENTS or not trials.fails(case):
            return None
        if self.smallest == without_literals(self.smallest):
            return case
        shrinker = Shrinker(
            trials,
            case,
            lambda each: self._belongs(each) and self._trigger.conditions_for(each) == conditions,
        )
        shrinker.shrink()
        return shrinker.case if self._trigger.covers(shrinker.case) else None

    def _test_condition(
        self, experiments: Experiments, case: Case, condition: Condition, others: list[Condition]
    ) -> None:
        passes = self._fitter.passes_of(self._cause.fit.ops)
        rows = passes.rows_of(passes.meeting_all(others) & ~passes.meeting(condition))
        failing = experiments.vary_condition(
            case, condition, others, most_similar(self._population, case, rows)
        )
        is_sharp = failing_share(self._fitter, self._cause.fit, self._trigger) >= NEARLY_ALL
        is_learnt = condition in self._learnt.conditions_for(case) and len(self._cause.rows) >= _MANY_FAILURES
        if not (is_sharp and is_learnt and case == without_literals(case)):
            self.tried.failing += failing

    def _test_fields(self, experiments: Experiments) -> None:
        case, scope = self.smallest, self._trigger.scope
        passes = self._fitter.passes_of([case.op])
        rows = passes.rows_of(passes.meeting(OneOf("op", (case.op,))))
        dtypes = [
            each
            for each in self._population.values("dtype", rows)
            if each not in self._cause.fit.scope["dtype"]
        ]
        # The most like its own first.
        dtypes.sort(key=lambda each: (each[0] != dtype_of(case)[0], each != "float32"))
        experiments.vary_dtype(case, dtypes if "dtype" in scope else dtypes[:_DTYPES_TRIED_UNASKED])
        if "dtype" not in scope and any(dtype_of(each) != dtype_of(case) for each in self.tried.passing):
            experiments.vary_dtype(case, dtypes[_DTYPES_TRIED_UNASKED:])
        if "data" in scope and not case.literals:
            kinds = self._population.values("data", rows)
            experiments.vary_data(case, [each for each in kinds if each not in scope["data"]])

    def _find_odd_operands(self, trials: Trials) -> None:
        if not self.smallest.literals or OPERATORS[self.smallest.op].has_nodes:
            return
        sizes = self._population.elements[self._cause.rows]
        # Large cases hold the most kinds of value. Each operator has a say.
        largest = [
            self._cases[at] for at in np.argsort(-sizes, kind="stable") if sizes[at] <= evidence.MAX_ELEMENTS
        ]
        sample = {*largest[:_FAILURES_SAMPLED], *{each.op: each for each in reversed(largest)}.values()}
        trials.allow(len(sample) + _RUNS_FOR_OPERANDS)
        elements = [each for case in sample for each in wrong_operands(trials, case)]
        self.operands = sorted(
            odd_operands(trials, self.smallest, elements), key=lambda each: not each.phrase
        )
