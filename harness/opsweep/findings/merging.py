"""Makes one finding of causes that prove to be the same once they are shrunk and tested."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from math import prod
from typing import NamedTuple

from opsweep.findings.examples import tried_in
from opsweep.findings.grouping.joining import Cause, kind_of
from opsweep.findings.grouping.trigger import Trigger, is_idle
from opsweep.findings.harm import USUAL_DTYPES
from opsweep.findings.investigation import Investigation
from opsweep.results.format import Example, Failure, Finding
from opsweep_cases.case import Case
from opsweep_cases.operators import OPERATORS, dtype_of, output_shape
from opsweep_cases.parse import parse_case

_SEVERAL = 3


class _Found(NamedTuple):
    causes: list[Cause]
    finding: Finding
    failures: list[Failure]
    trigger: Trigger
    smallest: Case


def merged_findings(
    investigation: Investigation, examples: dict[Cause, Example]
) -> Iterator[tuple[Finding, list[Failure]]]:
    """No case runs."""

    def found_of(causes: list[Cause]) -> _Found:
        cause, example = investigation.joined(causes, examples), examples[causes[0]]
        trigger = investigation.tested_trigger(cause, example)
        smallest = parse_case(example["smallest"]["case"])
        return _Found(causes, *investigation.finding(cause, trigger, example), trigger, smallest)

    def joined(found: list[_Found], are_one: Callable[[_Found, _Found], bool]) -> list[_Found]:
        groups: list[list[_Found]] = []
        for each in found:
            if own := next((own for own in groups if any(are_one(host, each) for host in own)), None):
                own.append(each)
            else:
                groups.append([each])
        return [
            found_of([cause for each in own for cause in each.causes]) if own[1:] else own[0]
            for own in groups
        ]

    def was_cut_in_vain(one: _Found, other: _Found) -> bool:
        """What was left over has come to a trigger that takes in the part."""
        return any(
            part.smallest in investigation.carved_from.get(rest.causes[0], ())
            and _fewest_conditions(rest.trigger) > 0
            and rest.trigger.covers(part.smallest)
            for part, rest in ((one, other), (other, one))
        )

    def preference(cause: Cause) -> tuple[object, ...]:
        """The first of those that are alike gives the example."""
        case = examples[cause]["smallest"]["case"]
        return investigation.examinations[cause].harm, "untested_trigger" in examples[cause], len(case)

    alike = defaultdict(list)
    for cause in investigation.examinations:
        alike[cause.rule, cause.symptom, _essence_of(examples[cause], cause)].append(cause)
    in_order = sorted(
        (sorted(each, key=preference) for each in alike.values()), key=lambda own: preference(own[0])
    )
    found = joined(list(map(found_of, in_order)), was_cut_in_vain)
    keys = {each.causes[0]: _conditions_of(each.finding, each.causes[0]) for each in found}

    def have_one_trigger(one: _Found, other: _Found) -> bool:
        ours, theirs = keys[one.causes[0]], keys[other.causes[0]]
        return bool(ours and theirs) and (ours == theirs or _meet_each_others_conditions(one, other))

    return ((each.finding, each.failures) for each in joined(found, have_one_trigger))


def _fewest_conditions(trigger: Trigger) -> int:
    return min(sum(not is_idle(each) for each in conditions) for conditions in trigger.alternatives)


def _meet_each_others_conditions(one: _Found, other: _Found) -> bool:
    """Operators that share code have then learnt two spellings of one trigger."""
    ours, theirs = ({*each.finding["ops"]} for each in (one, other))
    return (
        one.causes[0].symptom == other.causes[0].symptom
        and not ours & theirs
        and {*map(kind_of, ours)} == {*map(kind_of, theirs)}
        and dtype_of(one.smallest) == dtype_of(other.smallest)
        and all(_fewest_conditions(each.trigger) >= _SEVERAL for each in (one, other))
        and not one.trigger.unmet(other.smallest)
        and not other.trigger.unmet(one.smallest)
    )


def _essence_of(example: Example, cause: Cause) -> object:
    """Of its smallest case: without the operator, where the rest is too peculiar to be shared by chance."""
    case, verdict = parse_case(example["smallest"]["case"]), cause.symptom.verdict
    if case.literals:
        # Values that are spelt are the same, whatever kind of data they came from.
        return case.id.replace(f"/data={case.data}", "")
    if example["repeats"] != "always" or not tried_in(example).passing:
        return case.id
    operator = OPERATORS[case.op]
    if verdict == "wrong-shape":
        return operator.kind, case.id.removeprefix(case.op), example["smallest"]["message"]
    is_past_vectors = len({*case.shapes}) > 1 and min(map(len, case.shapes)) > 1
    is_in_a_rare_kernel = dtype_of(case) not in USUAL_DTYPES and prod(output_shape(case)) > 1
    if verdict == "wrong-value" and operator.has_shape_map and (is_past_vectors or is_in_a_rare_kernel):
        return case.dtypes, frozenset(case.shapes), case.data, case.variant
    return case.id


def _conditions_of(finding: Finding, cause: Cause) -> object:
    """None unless they are all that sets a new fault apart."""
    smallest, selectors = parse_case(finding["smallest"]["case"]), dict[str, object](finding["selectors"])
    if "operands" in finding and not cause.rule:
        # The sweep has such values in several kinds of data, where they give several kinds of wrong value.
        needs = *finding["operands"], str(selectors.get("when"))
        return finding["verdict"] == "wrong-value" and (*finding["ops"], smallest.literals, *needs)
    if finding["verdict"] == "wrong-dtype" and not cause.rule:
        # An engine chooses its outputs' types in one place, whatever the operator.
        return finding["smallest"]["message"], str(selectors.get("when"))
    if cause.rule or "when" not in selectors or smallest.literals:
        return None
    # Nearly any fault of shapes needs two elements in its output. That an input needs them says more.
    when = [[each for each in own if each != "output_elements >= 2"] for own in finding["selectors"]["when"]]
    symptom = finding["verdict"] == "wrong-value" or cause.symptom
    selectors["when"] = when
    # Two faults in operators of one kind do not come to several equal conditions by chance.
    if all(len(each) > 1 for each in when):
        selectors["op"] = sorted({OPERATORS[op].kind for op in finding["ops"]})
    return (symptom, str(selectors)) if all(when) else None
