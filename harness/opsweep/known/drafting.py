"""Rules for the failures of a run that no rule covers yet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from opsweep.driver.specs import Spec, split_specs
from opsweep.judging.severity import GROSS, IMPRECISE, PARTIAL, ROUNDING, SEVERITIES, SPECIAL
from opsweep.judging.symptoms import shared_phrase
from opsweep.known.baseline import verdict_of
from opsweep.known.finished_run import Failure
from opsweep.known.reading import read_rule
from opsweep.results.format import Finding

# Which of two neighbours a case gets depends on its size and its data, so a rule allows both.
_ALLOWED_BESIDE = {ROUNDING: IMPRECISE, PARTIAL: GROSS}
# Such a failure comes of an element's values. What the failing cases' shapes have in common is mostly luck.
_BY_VALUE = (IMPRECISE, SPECIAL)


class Draft(NamedTuple):
    comments: list[str]
    keys: dict[str, Any]
    failures: Sequence[Failure]


def worst_of(failures: Sequence[Failure]) -> str:
    """Empty if none is a wrong value."""
    severities = [each.state for each in failures if each.state in SEVERITIES]
    worst = max(severities, key=SEVERITIES.index, default="")
    return _ALLOWED_BESIDE.get(worst, worst)


def draft_rules(failures: Sequence[Failure], findings: Sequence[Finding]) -> Iterator[Draft]:
    """One for each finding that has some of these failures."""
    by_finding = defaultdict(list)
    for failure in failures:
        by_finding[failure.finding].append(failure)
    for number, own in sorted(by_finding.items()):
        finding = findings[number]
        comments = [finding["trigger"], finding["diagnosis"], finding["smallest"]["message"]]
        yield Draft(list(filter(None, comments)), _keys(finding, own), own)


def _keys(finding: Finding, failures: Sequence[Failure]) -> dict[str, Any]:
    ids = [each.case.id for each in failures]
    verdicts = sorted({verdict_of(each.state) for each in failures})
    is_worded = verdicts in (["error"], ["fallback"])
    keys = {
        "reason": "",
        "backend": _backend(finding["backend"]),
        **finding["selectors"],
        "verdict": verdicts,
        "worst": worst_of(failures),
        "message": is_worded and shared_phrase([each.message or "" for each in failures]),
        "witness": finding["witness"] if finding["witness"] in ids else ids[0],
        "intermittent": finding["repeats"] in ("sometimes", "not alone"),
    }
    if verdicts == ["wrong-value"] and keys["worst"] in _BY_VALUE:
        keys.pop("when", None)
    if any(each.is_harmful for each in failures):
        # What a damaged process does next is a matter of luck.
        keys |= {"verdict": [], "worst": "", "intermittent": False, "varying": True}
    keys = {key: value for key, value in keys.items() if value or key == "reason"}
    if not _covers_all(keys, failures):
        keys = {key: value for key, value in keys.items() if key not in ("when", "dtype", "data")}
        keys["op"] = sorted({each.case.op for each in failures})
    return keys


def _covers_all(keys: dict[str, Any], failures: Sequence[Failure]) -> bool:
    try:
        rule = read_rule(keys, "", 0)
    except ValueError:
        return False
    return all(each.is_within(rule) for each in failures)


def _backend(label: str) -> str:
    [spec] = split_specs(label)
    # Another interpreter is one machine's way to pick a version.
    return Spec(spec.name.removeprefix("./"), spec.constructor_options).label
