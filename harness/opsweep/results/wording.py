"""Phrases that findings and every kind of report share."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from opsweep.results.format import (
    RANKS,
    BackendResults,
    Counts,
    Coverage,
    Failure,
    Finding,
    Results,
    RuleResults,
    SweptModel,
)
from opsweep.text import counted, gist, one_line
from opsweep.verdicts import FAILING

REPEATS = {
    "always": "It failed each time that it ran alone.",
    "unconfirmed": "It failed each time after other cases, and there was no time to try a new process.",
    "sometimes": "It does not fail in this way on every run.",
    "not alone": "It fails in this way only after or beside other cases.",
    "untested": "Whether it repeats was not tested.",
}
_REPEATING = ("always", "unconfirmed")

KIND_TITLES = {
    "fault": "Faults",
    "limit": "Limits that the engine documents",
    "open": "Matters that no specification settles",
    "": "Of no stated kind",
}

_RERUN_FOLDER = Path("reports/rerun")


def device_line(description: Mapping[str, str]) -> str:
    labels = {"device": "", "driver": "driver ", "version": "version "}
    return (
        ", ".join(label + description[key] for key, label in labels.items() if key in description)
        or "not described"
    )


def kind_of(rule: RuleResults) -> str:
    """A later release may have more kinds."""
    return kind if (kind := rule.get("kind", "")) in KIND_TITLES else ""


def counts_line(tally: Counts) -> str:
    parts = [f"{count:,} {verdict}" for verdict, count in tally["counts"].items()]
    return (", ".join(parts) or "no cases") + (f" ({tally['known']:,} known)" if tally["known"] else "")


def new_failures(tally: Counts) -> int:
    return int(sum(tally["counts"].get(verdict, 0) for verdict in FAILING) - tally["known"])


def rerun_folder_option(report_dir: Path) -> str:
    """A command that we print must not replace the report that it came from."""
    is_taken = report_dir.resolve() == _RERUN_FOLDER.resolve()
    return f"--report-dir={_RERUN_FOLDER / 'again' if is_taken else _RERUN_FOLDER}"


def command_start(backend: BackendResults) -> str:
    """Results that were saved by the first release name no folder."""
    command: str = backend["command"]
    return command if " --report-dir=" in command else f"{command} {rerun_folder_option(Path('reports'))}"


def case_command(backend: BackendResults, case_id: str, options: str | None = None) -> str:
    """`options` are for a case that fails only after others."""
    return f"{command_start(backend)} {options or shlex.quote(f'--case={case_id}')}"


def rerun_command(results: Results, failure: Failure) -> str:
    return case_command(
        results["backends"][failure["backend"]], failure["case"], failure.get("rerun_options")
    )


def failure_message(failure: Failure, *, brief: bool = False) -> str:
    message = gist(failure["verdict"], failure["message"]) if brief else failure["message"]
    lines = [message, *[REPEATS["not alone"]] * bool(failure.get("needs_other_cases"))]
    if node := failure.get("node"):
        lines.append(f"Its node fails alone: {node['case']}")
    if "refused_by" in failure:
        earlier = failure["baseline"].replace("not-failing", "no failure")
        lines.append(f"{failure['refused_by']} does not excuse it: its baseline has {earlier} for this case.")
    return "\n".join(lines)


def unoptimised_line(finding: Finding) -> str:
    """Empty where the engine has no such option."""
    if not (run := finding.get("unoptimised")):
        return ""
    outcome = (
        "passes, so a rewrite is at fault" if run["verdict"] == "pass" else f"still fails: {run['verdict']}"
    )
    return one_line(f"With {run['option']} it {outcome}.")


def rank_line(finding: Finding) -> str:
    """Empty for results that were saved without ranks."""
    rank = finding.get("rank", "")
    return f"{rank}: {RANKS[rank]}. {finding.get('unsettled', '')}".strip() if rank in RANKS else rank


def caution_line(finding: Finding) -> str:
    """Empty where its trigger was tested."""
    remedy = " If time ran out, OPSWEEP_FINDINGS_SECONDS gives more." * (finding["repeats"] in _REPEATING)
    text = f"Not all of its conditions were tested, so some may be chance.{remedy}"
    return text * finding.get("untested_trigger", False)


def second_opinion_line(finding: Finding) -> str:
    labels = finding.get("passes_on", ())
    return f"The smallest case passes on {'; '.join(labels)}." * bool(labels)


def model_nodes_line(finding: Finding, most: int) -> str:
    """Empty for a run without models."""
    return "; ".join(
        f"{', '.join(names[:most])}{f' and {len(names) - most:,} more' * (len(names) > most)} in {file}"
        for file, names in finding.get("model_nodes", {}).items()
    )


def input_shapes_line(model: SweptModel) -> str:
    lines = [", ".join(f"{name}:{shape}" for name, shape in each.items()) for each in model["input_shapes"]]
    advice = ". opsweep chose these; set your own with --input-shape" * (len(lines) > 1)
    return f"{' and then '.join(lines) or 'none'}{advice}."


def coverage_line(model: SweptModel, coverage: Coverage) -> str:
    total, failed = len(model["nodes"]), len(coverage["failed"])
    covered = coverage["passed"] + failed
    # Rounded down, so that only all of them make 100%.
    share = f"{1000 * covered // max(total, 1) / 10:g}%"
    line = (
        f"{covered:,} of {counted(total, 'node')} covered ({share}): "
        f"{coverage['passed']:,} passed, {failed:,} failed, {total - covered:,} not covered"
    )
    if unjudged := coverage["related_unjudged"]:
        line += f"; no verdict for {unjudged:,} of their runs and small neighbours"
    return line


def uncovered(model: SweptModel, coverage: Coverage) -> list[tuple[str, str, list[str]]]:
    """Each type and reason with its nodes' names, the commonest first."""
    names = defaultdict(list)
    for reason, places in coverage["uncovered"].items():
        for node in map(model["nodes"].__getitem__, places):
            names[node["type"], reason].append(node["name"])
    return sorted(((*key, own) for key, own in names.items()), key=lambda each: -len(each[2]))


def varied(failures: Sequence[Failure]) -> list[Failure]:
    """The first failure of each backend, operator and verdict, then the second, and so on."""
    kinds = defaultdict(list)
    for failure in failures:
        kinds[failure["backend"], failure["op"], failure["verdict"]].append(failure)
    return [failure for failure in chain.from_iterable(zip_longest(*kinds.values())) if failure]


def headline(results: Results) -> str:
    """What a run came to, in a sentence."""
    backends = results["backends"].values()
    new, known = sum(map(new_failures, backends)), sum(backend["known"] for backend in backends)
    passes = sum(backend["counts"].get("pass", 0) for backend in backends)
    findings = sum(not finding["known"] for finding in results["findings"])
    judged = f"{counted(passes + new + known, 'case')} judged"
    failure = "new failure" if known else "failure"
    text = f"{counted(new, failure)} among {judged}" if new else f"No {failure} among {judged}"
    text += f", in {counted(findings, 'finding')}" * bool(findings)
    text += f"; {counted(known, 'known failure')}" * bool(known) + "."
    # One that nobody named is only left out.
    unstarted = [label for label in results["absent"] if any(label in each for each in results["problems"])]
    if unstarted:
        return f"{'; '.join(unstarted)} did not start. {text}"
    return (
        f"{text} The run has {counted(len(results['problems']), 'problem')}." if results["problems"] else text
    )


def split_counts(tally: Counts) -> dict[str, int]:
    """The five counts that add up to all of the cases."""
    counts = tally["counts"]
    return {
        "failed": new_failures(tally),
        "known": tally["known"],
        **{verdict: counts.get(verdict, 0) for verdict in ("pass", "unsupported", "skipped")},
    }


def spell_setting(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def selection_line(results: Results) -> str:
    names = {"ops": "op", "dtypes": "dtype", "families": "family", "marks": "-m", "keywords": "-k"}
    parts = []
    for key, value in results["selection"].items():
        if key == "case_ids" and value:
            parts.append(counted(len(results["selection"]["case_ids"]), "named case"))
        elif key == "model_cases" and value:
            parts[:1] = [counted(len(results.get("models", ())), "model")]  # in place of the depth
        elif value:
            parts.append(f"{names.get(key, key)} {spell_setting(value)}")
    return one_line(" · ".join([*parts, f"seed {results['seed']}"]))
