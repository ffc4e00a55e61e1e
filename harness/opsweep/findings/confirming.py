"""Tries a finding's smallest case in new processes, as its script and its command will."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from opsweep.findings.budget import OutOfTime
from opsweep.findings.examining import Examination
from opsweep.findings.examples import ExampleMaker
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.probe import Probe
from opsweep.judging.symptoms import fail_alike, is_damage, shows_a_lasting_state
from opsweep.results.format import Example, Failure, SmallestCase
from opsweep_cases.parse import parse_case


class Confirmer:
    def __init__(
        self,
        probe: Probe,
        example_maker: ExampleMaker,
        failures: Sequence[Failure],
        examine_afresh: Callable[[Cause], Examination],
    ) -> None:
        self._probe, self._example_maker, self._examine_afresh = probe, example_maker, examine_afresh
        self._heaps = example_maker.other_heaps
        lasting = list(filter(shows_a_lasting_state, failures))
        self.has_lasting_state = bool(lasting)  # whether one case has affected the next
        self._harmful_ops = {each["op"] for each in lasting if each["verdict"] == "crash"}
        self._settled: set[tuple[str, ...]] = set()

    def confirmed(self, cause: Cause, example: Example, *, has_varied: bool) -> Example:
        """Or what is left of the example, if a new process does otherwise."""
        if cause.rule:
            return example
        smallest, verdict = example["smallest"], cause.symptom.verdict
        # A crash has had a new worker each time.
        if verdict != "crash" and (self.has_lasting_state or has_varied or cause.is_a_rare_error):
            example = self._once(self._in_a_new_worker, cause, example)
        if not self._heaps.may_help:
            return example
        if verdict == "crash" and is_damage(smallest["message"]):
            return self._once(self._of_a_crash, cause, example)
        if smallest["op"] in self._harmful_ops:
            return self._once(self._on_other_heaps, cause, example)
        return example

    def _once(self, test: Callable[[Cause, Example], Example], cause: Cause, example: Example) -> Example:
        def key(of: Example) -> tuple[str, ...]:
            smallest = of["smallest"]
            return smallest["case"], smallest["command"], of["repeats"], cause.symptom.verdict, test.__name__

        if key(example) not in self._settled:
            with suppress(OutOfTime):
                example = test(cause, example)
                self._settled.add(key(example))
        return example

    def _in_a_new_worker(self, cause: Cause, example: Example) -> Example:
        if example["repeats"] != "always":
            return example
        smallest = parse_case(example["smallest"]["case"])
        try:
            outcome = self._example_maker.probe_for(example).run_in_a_new_worker(smallest).outcome
        except OutOfTime:
            return {**example, "repeats": "unconfirmed"}
        if fail_alike(smallest.op, cause.symptom.verdict, example["smallest"]["message"], outcome):
            return example
        # What the shrinking and the trigger's tests showed may have come of the cases before them.
        afresh = self._examine_afresh(cause)
        with suppress(OutOfTime):
            if not outcome.fails and afresh.smallest != smallest:
                outcome = self._probe.run_in_a_new_worker(afresh.smallest).outcome
            if not outcome.fails:
                afresh.repeats = "not alone"
                self.has_lasting_state = True
                return self._example_maker.example(afresh, cause, has_lasting_state=True)
        return _unsteady(example)

    def _on_other_heaps(self, cause: Cause, example: Example) -> Example:
        """An operator that writes astray may give another result wherever its blocks lie otherwise."""
        if example["repeats"] != "always" or "fills_memory" in example:
            return example
        shown = self._shown_on_other_heaps(cause, example["smallest"])
        return example if all(shown) else _unsteady(example)

    def _of_a_crash(self, cause: Cause, example: Example) -> Example:
        """Shrinking ends on the least overrun that was noticed, and a pass alone may have been luck."""
        if example["repeats"] == "untested" or not (afresh := self._examine_afresh(cause)).can_run_again:
            return example
        smallest = example["smallest"]
        shown = self._shown_on_other_heaps(cause, smallest)
        if all(shown) and example["repeats"] == "always":
            return example
        is_the_same = afresh.witness["case"] == smallest["case"]
        if all(shown if is_the_same else self._shown_on_other_heaps(cause, afresh.witness)):
            afresh.repeats, afresh.checks_heap = "always", True
            return self._example_maker.example(afresh, cause, has_lasting_state=True)
        return example if example["needs_other_cases"] and not any(shown) else _unsteady(example)

    def _shown_on_other_heaps(self, cause: Cause, failure: Failure | SmallestCase) -> list[bool]:
        """In new workers. Raises OutOfTime."""
        case, probes = parse_case(failure["case"]), (self._heaps.checked, self._heaps.filled)
        outcomes = (each.run_in_a_new_worker(case).outcome for each in probes)
        return [fail_alike(case.op, cause.symptom.verdict, failure["message"], each) for each in outcomes]


def _unsteady(example: Example) -> Example:
    return {**example, "repeats": "sometimes", "untested_trigger": True}
