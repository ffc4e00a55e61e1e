"""summary.md: a run in Markdown, for a CI job's summary page."""

import re
from collections.abc import Iterator, Sequence

from opsweep.results import wording
from opsweep.results.files import MARKDOWN_MARK
from opsweep.results.format import Finding, Results
from opsweep.text import counted, gist, one_line

# GitHub refuses a summary above 1 MiB.
_MAX_ITEMS = 30
_MAX_FAILURES = 10


def job_summary(results: Results) -> str:
    sign = {"passed": "✅", "failed": "❌"}.get(results["status"], "⚠️")
    blocks = [
        f"{MARKDOWN_MARK}\n## {sign} opsweep: {results['status']}",
        f"{wording.headline(results)} {_code(wording.selection_line(results))}",
        *_some([f"> **Problem:** {_code(text, 1000)}" for text in results["problems"]], "problem"),
        *_some([f"> **Note:** {_code(text, 1000)}" for text in results["notices"]], "note"),
        "\n".join(_backend_table(results)),
        *(f"Not run: {_code(label)}: {_code(reason)}" for label, reason in results["absent"].items()),
        *(
            f"{_code(model['file'])} on {_code(label)}: {wording.coverage_line(model, coverage)}."
            for model in results.get("models", ())
            for label, coverage in model.get("coverage", {}).items()
        ),
        *_findings(results),
        *_unexplained_failures(results),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _code(text: str, width: int = 300) -> str:
    """Only in a code span is text safe from becoming markup, a link or a mention."""
    line = one_line(text, width)
    ticks = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def _some(blocks: Sequence[str], noun: str, most: int = _MAX_ITEMS) -> list[str]:
    rest = len(blocks) - most
    return [*blocks[:most], *[f"results.json has {counted(rest, f'more {noun}')}."] * (rest > 0)]


def _backend_table(results: Results) -> Iterator[str]:
    if results["backends"]:
        yield "| Backend | Device | Target | Failed | Known | Pass | Unsupported | Skipped |"
        yield "|---|---|---|--:|--:|--:|--:|--:|"
    for label, backend in results["backends"].items():
        proof = backend["description"].get("proof")
        cells = [_code(label), _code(wording.device_line(backend["description"]))]
        cells += [_code(proof) if proof else "unproven"]
        cells += [f"{count:,}" for count in wording.split_counts(backend).values()]
        # Backslashes before a bar could cancel the one that escapes it.
        yield "| " + " | ".join(re.sub(r"\\*\|", r"\\|", cell) for cell in cells) + " |"


def _findings(results: Results) -> Iterator[str]:
    numbered = list(enumerate(results["findings"], 1))
    if new := [_finding(number, finding) for number, finding in numbered if not finding["known"]]:
        yield "### Findings"
        yield from _some(new, "finding")
    known = [
        f"- {_title(number, finding)}: {_code(finding['trigger'])}"
        for number, finding in numbered
        if finding["known"]
    ]
    if known:
        yield f"<details><summary>{counted(len(known), 'known finding')}</summary>"
        yield from _some(known, "known finding")
        yield "</details>"


def _title(number: int, finding: Finding) -> str:
    cases = counted(finding["count"], "case")
    return f"**Finding {number}: {finding['verdict']}** on {_code(finding['backend'])}, {cases}"


def _finding(number: int, finding: Finding) -> str:
    smallest = finding["smallest"]
    facts = {
        "Rank": wording.rank_line(finding),
        "Trigger": finding["trigger"],
        "Nodes": wording.model_nodes_line(finding, 5),
        "Diagnosis": finding["diagnosis"],
        "Smallest case": smallest["case"],
        "Message": one_line(gist(finding["verdict"], smallest["message"])),
        "Rerun": smallest["command"],
        "Reproducer": finding["reproducer"],
    }
    lines = [f"- {name}: {_code(text, 1000)}" for name, text in facts.items() if text]
    return "\n".join([_title(number, finding), *lines])


def _unexplained_failures(results: Results) -> Iterator[str]:
    """A run that was interrupted may have failures and no findings."""
    failures = [each for each in results["failures"] if not each["known"] and each.get("finding") is None]
    if failures:
        yield "### Failures"
    for failure in wording.varied(failures)[:_MAX_FAILURES]:
        message = gist(failure["verdict"], failure["message"])
        yield (
            f"**{failure['verdict']}** on {_code(failure['backend'])}: {_code(message)}\n"
            f"- Rerun: {_code(wording.rerun_command(results, failure), 1000)}"
        )
    if len(failures) > _MAX_FAILURES:
        yield f"results.json has {counted(len(failures) - _MAX_FAILURES, 'more failure')}."
