"""What a run has to say about its known-failures files."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from opsweep.known.corrections import corrected
from opsweep.results.format import BackendResults, RuleResults
from opsweep.results.totals import add_up_rule
from opsweep.text import counted


def known_failure_notices(backends: Mapping[str, BackendResults], files: Collection[str]) -> Iterator[str]:
    rules_by_file = defaultdict(list)
    for backend in backends.values():
        for rule in backend["known_failures"]:
            rules_by_file[rule.get("file")].append(rule)
        yield from _corrections(backend)
    tested = [f"{label} {each['description'].get('version', '')}".strip() for label, each in backends.items()]
    for file in files:
        if file in rules_by_file:
            yield from _notices(file, rules_by_file[file])
        elif tested:
            yield f"{file} has no rule for any backend of this run: {'; '.join(tested)}."


def _corrections(backend: BackendResults) -> Iterator[str]:
    declared = [each["name"] for each in backend["conventions"]]
    for rule in (each for each in backend["known_failures"] if each["fixed"] and "format" in each):
        if accepted := corrected(rule["format"], rule["witness"], declared):
            yield (
                f"The witness of {rule['rule']} passes: {rule['witness']}. Either it is fixed, or it was "
                f"{accepted}, which opsweep now accepts."
            )


def _notices(file: str, rules: list[RuleResults]) -> Iterator[str]:
    total = add_up_rule(rules)
    if total["regressed"]:
        cases = counted(total["regressed"], "case")
        yield f"{file} does not excuse {cases} that did not fail in its baseline."
    if total["worsened"]:
        yield f"{file} does not excuse {counted(total['worsened'], 'known failure')} that got worse."
    if total["unseen"]:
        yield (
            f"{file} excused {counted(total['unseen'], 'failure')} that it had not seen before, "
            "each like those of its rule."
        )
    if total["mended"]:
        yield (
            f"{file} lists {counted(total['mended'], 'failure')} that this run passed. "
            "Until it is updated, it will excuse them if they come back."
        )
    if total["failures"] and rules[0]["format"] == 1:
        yield f"{file} has format 1, so its rules would also excuse cases that pass today."


def files_to_update(backends: Mapping[str, BackendResults]) -> list[str]:
    """Only where that would tighten them. To accept a regression is for a person to think of."""
    rules = [rule for backend in backends.values() for rule in backend["known_failures"] if "file" in rule]
    outdated = (r for r in rules if r["fixed"] or r["mended"] or (r["format"] == 1 and r["failures"]))
    return list(dict.fromkeys(rule["file"] for rule in outdated))
