"""Takes one cause to the backend: shrinks a typical failure, and tests each part of the trigger."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain
from math import prod
from operator import or_

import numpy as np

from opsweep.findings import probe as limits
from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis import evidence
from opsweep.findings.diagnosis.differences import in_dtype
from opsweep.findings.diagnosis.experiments import Experiments, Tried
from opsweep.findings.diagnosis.neighbours import most_similar
from opsweep.findings.diagnosis.odd_operands import (
    OddOperand,
    most_telling_first,
    odd_operands,
    wrong_operands,
)
from opsweep.findings.diagnosis.other_heaps import OtherHeaps
from opsweep.findings.diagnosis.shrinking import Shrinker, needs_no_values, repeats_of, without_literals
from opsweep.findings.diagnosis.strays import (
    of_another_kind_of_number,
    of_kernels_spared,
    with_passing_shapes,
)
from opsweep.findings.diagnosis.trials import Trials
from opsweep.findings.grouping.clauses import Cases, OneOf, mirrored
from opsweep.findings.grouping.fitted_clauses import ClauseFitter
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.grouping.revising import COMPLETE, NEARLY_ALL, failing_share, revised
from opsweep.findings.grouping.trigger import Trigger
from opsweep.findings.harm import SLIGHT, USUAL_DTYPES, harm_of, oddities_of
from opsweep.findings.probe import Probe, Probed
from opsweep.judging.symptoms import symptom_in
from opsweep.known.rule import KnownFailure
from opsweep.results.format import Failure
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import OPERATORS, dtype_of, output_shape
from opsweep_cases.traits.of_cases import traits_of

_ROUNDS = 3
_NEW_WORKERS = 3
_FAILURES_SAMPLED, _RUNS_FOR_OPERANDS = 4, 40
_DTYPES_TRIED_UNASKED = 2
# With fewer, what the failures share may be chance.
_MANY_FAILURES, _VERY_FEW = 10, 2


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
        self.harm = self._harms[self._preferred[0]]
        self._oddities = oddities_of(self.smallest)
        self._confusable: list[Trigger] = []
        self.avoid(confusable)
        self.repeats = "not alone" if "needs_other_cases" in self.witness else "untested"
        self.has_varied = False  # whether the witness has failed with other values than in the sweep
        self.fills_memory = False  # whether its cases run in the worker that does
        self.is_hidden_by_filling = self._hangs_in_filled_memory = False
        self.checks_heap = False  # whether its command must, for the crash to be sure
        self.is_tested = False  # whether there was time, and a case, to test each condition
        self.run: Probed | None = None  # a failing one of the smallest case
        self.tried = Tried()
        self.operands: list[OddOperand] = []
        self.strays: list[int] = []  # the rows that prove to have another cause

    @property
    def can_run_again(self) -> bool:
        size = self._population.elements[self._cause.rows[self._preferred[0]]]
        is_risky = self.witness["verdict"] == "timeout" or "followed_by" in self.witness
        return bool(size <= limits.MAX_ELEMENTS and not is_risky)

    @property
    def has_not_repeated(self) -> bool:
        """Whether the witness has since only passed, or failed in another way."""
        return self.repeats in ("not alone", "sometimes") and not self.run

    def avoid(self, triggers: Sequence[Trigger]) -> None:
        """Those of causes that look alike. A case that enters one could fail for that reason."""
        self._confusable += [each for each in triggers if not each.covers(self.smallest)]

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
            [case.data != "ordinary" for case in self._cases],
            np.isin(rows, cases.rows_of(reduce(or_, others, 0))).tolist(),
            [2 * counts[case.op] < max(counts.values()) for case in self._cases],
            (population.elements[rows] > evidence.MAX_ELEMENTS).tolist(),
            *((~population.among("dtype", [each], rows)).tolist() for each in USUAL_DTYPES),
            # A wrong boolean is right on every other run, and NumPy has no bfloat16.
            population.among("dtype", ("bool", "bfloat16"), rows).tolist(),
            # The run's failures are sorted smallest first.
            population.failure[rows].tolist(),
            range(len(failures)),
            strict=True,
        )
        return [int(each[-1]) for each in sorted(flaws)]

    def carry_out(self, probe: Probe, other_heaps: OtherHeaps) -> None:
        if not self.can_run_again:
            return
        trials = self._in_filled_memory(other_heaps) or Trials(probe, self.witness)
        if self.repeats == "untested":
            self.repeats = repeats_of(trials, self.smallest, is_rare_error=self._cause.is_a_rare_error)
        elif self.repeats == "not alone":
            with suppress(OutOfTime):
                self._try_in_new_workers(trials)
        if self.repeats == "untested" or not trials.has_run(self.smallest):
            return
        probe = trials.probe
        self.has_varied |= trials.run(self.smallest).outcome.message not in self.witness["message"]
        experiments = Experiments(trials, self.tried, lambda case: self._is_fair(probe, case))
        with suppress(OutOfTime):
            self._try_a_usual_dtype(trials)
        for _ in range(_ROUNDS):
            shrinker = Shrinker(trials, self.smallest, self._belongs)
            shrinker.shrink()
            if shrinker.case != self.smallest:
                self.operands = []
            self.smallest, self.run = shrinker.case, trials.run(shrinker.case)
            # What came and went may have been a part that shrinking has removed.
            if self.repeats == "sometimes" and self._is_steady(trials):
                self.repeats, self.has_varied = "always", True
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
        if self.repeats == "always" and self._hangs_in_filled_memory:
            self.repeats = "sometimes"
        if self.repeats == "always":
            with suppress(OutOfTime):
                self.strays = self._strays(trials)
            # Shrinking has tried a graph without each of its named operators.
            guesses = experiments.unproven.difference(self._cause.fit.named)
            self.is_tested = (
                guesses.isdisjoint(chain(*self._trigger.alternatives)) and not probe.has_run_out_of_time
            )

    def _try_in_new_workers(self, trials: Trials) -> None:
        """The sweep saw it pass alone just once, which a fault that comes at random does too."""
        runs = (trials.probe.run_in_a_new_worker(self.smallest) for _ in range(_NEW_WORKERS))
        if run := next(filter(trials.shows_the_fault, runs), None):
            trials.remember(self.smallest, run)
            self.repeats = "sometimes"

    def _in_filled_memory(self, other_heaps: OtherHeaps) -> Trials | None:
        """If the witness gives other wrong values there, and does so each time."""
        if self.witness["verdict"] != "wrong-value" or not (found := other_heaps.compared(self.smallest)):
            return None
        self.is_hidden_by_filling, self.has_varied = not found.is_wrong, found.is_wrong and found.differs
        self._hangs_in_filled_memory = found.hangs
        trials = Trials(other_heaps.filled, self.witness, is_unwritten=found.is_unwritten)
        if not self.has_varied or repeats_of(trials, self.smallest) != "always":
            return None
        self.fills_memory, self.repeats = True, "always"
        return trials

    def _is_steady(self, trials: Trials) -> bool:
        is_new = self.smallest != self._cases[self._preferred[0]] and self.witness["verdict"] == "wrong-value"
        return is_new and all(repeats_of(trials, self.smallest) == "always" for _ in range(_ROUNDS))

    def _try_a_usual_dtype(self, trials: Trials) -> None:
        """The few failures of a fault may all be in a rare dtype by chance."""
        own = dtype_of(self.smallest)
        if len(self._cases) < _MANY_FAILURES and own not in USUAL_DTYPES and not self._rules:
            trials.allow(1)
            twins = filter(self._belongs, in_dtype(self.smallest, USUAL_DTYPES[own not in FLOATS]))
            fair = (each for each in twins if self._is_fair(trials.probe, each))
            self.smallest = next(filter(trials.fails, fair), self.smallest)

    def _strays(self, trials: Trials) -> list[int]:
        smallest = self.smallest
        if self._rules or OPERATORS[smallest.op].is_composite or self.witness["verdict"] != "wrong-value":
            return []
        cases = dict(zip(self._cause.rows.tolist(), self._cases, strict=True))
        lesser = {row: harm for row, harm in zip(cases, self._harms, strict=True) if harm > self.harm}
        if needs_no_values(smallest):
            # A few failures of shapes may have joined lesser ones, which need their dtype or data.
            suspects = {row: cases[row] for row in lesser if self._harms.count(self.harm) < _MANY_FAILURES}
            return with_passing_shapes(suspects, smallest, trials)
        if not smallest.literals:
            return []
        # A fault that takes unusual values explains no rounding of ordinary ones.
        roundings = [row for row, harm in lesser.items() if harm == SLIGHT and cases[row].data == "ordinary"]
        strays = {*of_another_kind_of_number(cases, smallest, trials)}
        if smallest.data != "ordinary":
            strays |= {*roundings, *of_kernels_spared(self._population, cases, lesser, smallest)}
        return sorted(strays - {int(self._cause.rows[self._preferred[0]])})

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
        has_few = not self._rules and len(self._cause.rows) < _MANY_FAILURES
        experiments.try_nearby(self.smallest, self._unexplained_pass(), is_doubtful=has_few)
        if self._rules:
            # A person has given the cause.
            return
        self._test_fields(experiments)
        tested: set[Condition] = set()
        self._test_conditions(probe, trials, experiments, tested)
        # Few failures share much by chance, and a side effect of the cause may have been taken for it.
        for _ in range(_ROUNDS * (has_few and not OPERATORS[self.smallest.op].has_nodes)):
            if any(map(self._trigger.covers, self.tried.passing)):
                return
            if not experiments.try_within(self.smallest, self._unexplained_pass(), self._trigger.covers):
                return
            self._test_conditions(probe, trials, experiments, tested)

    def _unexplained_pass(self) -> Case | None:
        """The sweep's most like the smallest case, if the trigger lets in too many."""
        if self._rules or failing_share(self._fitter, self._cause.fit, self._trigger) >= COMPLETE:
            return None
        passes = self._fitter.passes_of([self.smallest.op])
        return most_similar(self._population, self.smallest, passes.rows_of(self._trigger.within(passes)))

    def _test_conditions(
        self, probe: Probe, trials: Trials, experiments: Experiments, tested: set[Condition]
    ) -> None:
        """Each that is not yet in `tested`, and any that these tests add."""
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
            case,
            condition,
            others,
            most_similar(self._population, case, rows),
            is_guess=len(self._cases) <= _VERY_FEW,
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
        self.operands = most_telling_first(odd_operands(trials, self.smallest, elements))
