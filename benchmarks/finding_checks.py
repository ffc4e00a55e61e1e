"""Checks that every finding says only what is so. It fails if one does not.

    python benchmarks/finding_checks.py [--keep=DIR] REPORT...

Each run's failures are grouped again without their known failures, and the cases that the findings name are
run once more on the real backend. CI does this for each engine.
"""

import re
import sys
from collections import Counter, defaultdict
from contextlib import closing
from math import prod

from finding_scripts import TRIES, is_of_damage, of_the_script
from regrouping import read_options, regroup, started, write_report

from opsweep.findings.budget import Budget
from opsweep.findings.diagnosis.differences import is_one_change
from opsweep.findings.diagnosis.other_heaps import OtherHeaps
from opsweep.findings.harm import SEVERE, SLIGHT, harm_of
from opsweep.findings.probe import Probe
from opsweep.judging.symptoms import fail_alike, symptom_in
from opsweep.known.reading import read_rule
from opsweep.results.loading import load_results
from opsweep.results.totals import judged
from opsweep.tuning import tune_process
from opsweep_cases.literals import MAX_LITERAL_ELEMENTS
from opsweep_cases.operators import OPERATORS, dtype_of
from opsweep_cases.parse import parse_case
from opsweep_cases.traits.of_cases import traits_of

WORDED = ("error", "crash", "fallback")
SEEDS = 4


def meets(finding, case):
    """As a known failure with the finding's selectors would."""
    selectors = {key: list(value) for key, value in finding["selectors"].items()}
    rule = read_rule({"reason": "-", "witness": finding["witness"], **selectors}, "", 0)
    return rule.may_cover(case) and rule.covers(case)


def of_the_grouping(finding, failures):
    verdicts = {each["verdict"] for each in failures}
    if len(verdicts) > 1 and verdicts != {"wrong-value", "wrong-shape"}:
        yield f"it mixes the verdicts {sorted(verdicts)}"
    if finding["verdict"] in WORDED and len(set(map(symptom_in, failures))) > 1:
        yield "it mixes messages"
    # In its own dtype, a rounding can grow: mod then jumps by a whole divisor.
    dtypes = defaultdict(set)
    for each in failures:
        dtypes[harm_of(case := parse_case(each["case"]), each)].add(dtype_of(case))
    if finding["rank"] == "rounding" and dtypes[SEVERE] - dtypes[SLIGHT]:
        yield "it hides a severe failure under rounding"
    if stray := next((each for each in failures if not meets(finding, parse_case(each["case"]))), None):
        yield f"{stray['case']} does not meet the trigger"


def of_the_example(finding, failures):
    smallest = parse_case(finding["smallest"]["case"])
    if not meets(finding, smallest):
        yield "the smallest case does not meet the trigger"
    witness = next(each for each in failures if each["case"] == finding["witness"])
    rivals = [
        traits_of(parse_case(each["case"]))
        for each in failures
        if (symptom_in(each), each.get("severity")) == (symptom_in(witness), witness.get("severity"))
        and "rerun_options" not in each
        and parse_case(each["case"]).data == parse_case(witness["case"]).data
    ]
    odd = re.compile("empty$|empty_input|extreme_").match
    if any(map(odd, traits_of(smallest))) and any(not any(map(odd, each)) for each in rivals):
        yield "the smallest case is empty or extreme, and need not be"
    if failing := [
        each for each in finding.get("changes", {}).get("failing", ()) if not meets(finding, parse_case(each))
    ]:
        yield f"{failing[0]} fails too, so a condition does not matter"
    if finding["nearest_pass"]:
        passing = parse_case(finding["nearest_pass"])
        if not is_one_change(smallest, passing):
            yield "the nearest pass differs in more than one thing"
        if meets(finding, passing) and not (
            finding.get("operands") and passing.literals != smallest.literals
        ):
            yield "the nearest pass meets the trigger"


def on_the_backend(finding, engine, numpy):
    smallest, verdict = parse_case(finding["smallest"]["case"]), finding["verdict"]
    if numpy.run(smallest).outcome.fails:
        yield "NumPy fails the smallest case too"
    repeats = finding["repeats"]

    def shows_the_fault(run):
        return fail_alike(smallest.op, verdict, finding["smallest"]["message"], run(smallest).outcome)

    # Another finding's cases may have left the worker in a bad state.
    runs = [engine.run, *[engine.run_in_a_new_worker] * (TRIES - 1)]
    if repeats == "not alone" and all(map(shows_the_fault, runs)):
        yield "the smallest case is said to need other cases, and does not"
    # With more time the run would have done this, and a slow machine must get the same answer.
    if not (
        repeats == "always" or (repeats == "unconfirmed" and shows_the_fault(engine.run_in_a_new_worker))
    ):
        return
    yield from of_the_script(finding)
    # One that harms its process may do so in another way, and its script has shown that.
    if not is_of_damage(finding) and not any(map(shows_the_fault, runs)):
        yield "the smallest case does not show the fault"
    if (passing := finding["nearest_pass"]) and all(
        run(parse_case(passing)).outcome.fails for run in runs[:2]
    ):
        yield "the nearest pass fails"
    can_be_spelt = (
        max(map(prod, smallest.shapes)) <= MAX_LITERAL_ELEMENTS and not OPERATORS[smallest.op].has_nodes
    )
    was_finished = finding.get("changes", {}).get("passing")
    others = (engine.run(smallest, engine.seed + 100 + number).outcome.fails for number in range(SEEDS))
    if verdict == "wrong-value" and can_be_spelt and was_finished and not any(others):
        yield "the smallest case fails by the luck of its data"


def flaws_of(finding, failures, engine, numpy):
    yield from of_the_grouping(finding, failures)
    yield from of_the_example(finding, failures)
    yield from on_the_backend(finding, engine, numpy)


def untrue(results, running):
    """A line for each thing that is wrong."""
    members = defaultdict(list)
    for failure in results["failures"]:
        members[failure["finding"]].append(failure.get("node", failure))
    with started("numpy") as reference:
        numpy = Probe(reference.backends["numpy"], results["seed"], Budget(float("inf")))
        for label, backend in running.backends.items():
            with closing(OtherHeaps(running, usual := numpy.on(backend))) as other_heaps:
                for number, finding in enumerate(results["findings"]):
                    if finding["backend"] == label:
                        engine = other_heaps.filled if "fills_memory" in finding else usual
                        for text in flaws_of(finding, members[number], engine, numpy):
                            yield f"finding {number + 1}, {finding['smallest']['case']}: {text}"


def check(folder, keep):
    results = load_results(folder)
    for label, backend in results["backends"].items():
        if not judged(backend["counts"]):
            sys.exit(f"{folder} has nothing to check for {label}, which judged no case")
    with started(*results["backends"]) as running:
        seconds = regroup(folder, results, running)
        lines = list(untrue(results, running))
    if keep:
        write_report(results, keep / folder.name)
    findings = results["findings"]
    shrunk = sum("changes" in each for each in findings)
    print(
        f"{folder}: {len(findings)} findings in {seconds:.0f} s, {shrunk} of them shrunk; {len(lines)} untrue"
    )
    if unsure := Counter(each["repeats"] for each in findings if each["repeats"] != "always"):
        counts = ", ".join(f"{count} {name}" for name, count in sorted(unsure.items()))
        print(f"Not said to fail each time alone, and so not held to that: {counts}")
    print(*lines, sep="\n", end="\n" * bool(lines))
    return not lines


def main():
    options = read_options(__doc__)
    tune_process()
    sys.exit(not all([check(folder, options.keep) for folder in options.reports]))  # noqa: C419  each runs


if __name__ == "__main__":
    main()
