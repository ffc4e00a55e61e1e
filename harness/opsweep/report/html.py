"""index.html: one file that needs no network, and stays small however much failed."""

from collections.abc import Sequence
from functools import partial

from markupsafe import Markup

from opsweep.report.failure_list import MAX_FINDINGS, list_failures
from opsweep.report.rendering import render
from opsweep.results.format import Results
from opsweep.verdicts import FAILING
from opsweep_cases.operators import KINDS, OPS

MAX_BYTES = 4_800_000
_FINDINGS_SHARE = 0.4


def render_report(results: Results) -> str:
    kinds = _ops_by_kind(results)
    ops = [op for own in kinds.values() for op in own]
    page = partial(render, "report.html", results=results, kinds=kinds, ops=ops, failing_verdicts=FAILING)
    room = MAX_BYTES - len(page(findings=[], failures=list_failures(results, 0)).encode())
    findings = _findings(results, int(room * _FINDINGS_SHARE))
    room -= sum(len(part.encode()) for parts in findings for part in parts)
    return str(page(findings=findings, failures=list_failures(results, room)))


def _ops_by_kind(results: Results) -> dict[str, list[str]]:
    ran = dict.fromkeys(op for backend in results["backends"].values() for op in backend["ops"])
    # A later release may have saved these results.
    kinds = {**KINDS, "unknown here": [op for op in ran if op not in OPS]}
    return {kind: own for kind, ops in kinds.items() if (own := [op for op in ops if op in ran])}


def _findings(results: Results, room: int) -> Sequence[tuple[Markup, Markup]]:
    """Each one's entry in the list, and its article. The last quarter of the room takes brief articles."""
    shown = []
    reserve = room // 4
    for number, finding in enumerate(results["findings"][:MAX_FINDINGS], 1):
        part = partial(render, results=results, finding=finding, number=number)
        entry, article = part("finding_entry.html"), part("finding.html", brief=False)
        if len((entry + article).encode()) > room - reserve:
            article = part("finding.html", brief=True)
        room -= len((entry + article).encode())
        if room < 0:
            break
        shown.append((entry, article))
    return shown
