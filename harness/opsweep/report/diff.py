"""Two runs compared, for the terminal and as diff.html."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from opsweep.report.rendering import render
from opsweep.results.comparison import FIXED, KINDS, STOPPED, Change, Comparison
from opsweep.results.format import Results
from opsweep.results.wording import case_command, device_line, spell_setting
from opsweep.text import counted, one_line, printable

_LINES_PER_KIND = 15
_OPS_NAMED = _REASONS_NAMED = 3
_CASES_PER_PAGE = 3000


class Bundle(NamedTuple):
    """The changes that share a backend and both verdicts, and a finding or else an operator."""

    title: str
    is_regression: bool
    changes: list[Change]
    command: str | None  # runs the first of them as the new run did
    finding: int | None  # its place among the new run's
    reasons: list[str]  # where cases stopped running


def render_diff(comparison: Comparison, new_folder: str | None = None) -> str:
    """`new_folder` is the path from the page to the new run's report, if it has one."""
    sections = _sections(comparison)
    page = render(
        "diff.html",
        comparison=comparison,
        headline=_headline(comparison),
        warnings=list(_warnings(comparison)),
        sections=sections,
        link=new_folder and (lambda name: quote(f"./{new_folder}/{name}", errors="surrogateescape")),
        most_cases=max(1, _CASES_PER_PAGE // max(1, sum(map(len, sections.values())))),
    )
    return str(page)


def diff_lines(comparison: Comparison) -> Iterator[str]:
    for labels in comparison.pairs:
        for name, results, label in zip(
            ("old", "new"), (comparison.old, comparison.new), labels, strict=True
        ):
            if label is not None:
                yield one_line(f"{name}: {label}: {device_line(results['backends'][label]['description'])}")
    for kind, bundles in _sections(comparison).items():
        yield f"\n{kind}: {sum(len(bundle.changes) for bundle in bundles):,}"
        for title, is_regression, changes, command, _, reasons in bundles[:_LINES_PER_KIND]:
            yield f"  {one_line(title)}: {counted(len(changes), 'case')}{', REGRESSION' * is_regression}"
            example = f"rerun: {command}" if is_regression and command else f"such as {changes[0].case}"
            yield f"      {printable(example)}"
            yield from (f"      reason: {one_line(reason)}" for reason in reasons)
        if rest := sum(len(bundle.changes) for bundle in bundles[_LINES_PER_KIND:]):
            yield f"  ... and {counted(rest, 'more case')}"
    yield ""
    yield from (f"WARNING: {one_line(warning, 1000)}" for warning in _warnings(comparison))
    yield f"{comparison.status}: {_headline(comparison)}"


def _sections(comparison: Comparison) -> dict[str, list[Bundle]]:
    alike: dict[tuple[str, str, int | str], list[Change]] = defaultdict(list)
    for change in comparison.changes:
        ending = f"{change.backend}, {change.old} -> {change.new}{' (known)' * change.is_known}"
        subject = change.failure.get("finding", _op_of(change)) if change.failure else _op_of(change)
        alike[change.kind, ending, subject].append(change)
    sections: dict[str, list[Bundle]] = {kind: [] for kind in KINDS}
    for (kind, ending, subject), changes in alike.items():
        first, ops = changes[0], list(filter(None, dict.fromkeys(map(_op_of, changes))))
        named = ", ".join(ops[:_OPS_NAMED]) + f" and {len(ops) - _OPS_NAMED} more" * (len(ops) > _OPS_NAMED)
        finding = subject if isinstance(subject, int) and subject < len(comparison.new["findings"]) else None
        reasons = _reasons(comparison, first) if kind == STOPPED else []
        title = f"{named} on " * bool(ops) + ending
        sections[kind].append(
            Bundle(title, first.is_regression, changes, _command(comparison, first), finding, reasons)
        )
    return {
        kind: sorted(bundles, key=lambda bundle: (not bundle.is_regression, -len(bundle.changes)))
        for kind, bundles in sections.items()
        if bundles
    }


def _op_of(change: Change) -> str:
    return change.case.partition("/")[0] if "/" in change.case else ""


def _reasons(comparison: Comparison, change: Change) -> list[str]:
    """Results count reasons by backend, so these are the ones that more of its cases now have."""
    old_label = next(old for old, new in comparison.pairs if change.backend == (new or old))
    if (backend := comparison.new["backends"].get(change.backend)) is None:
        return [comparison.new["absent"].get(change.backend, "the new run does not have this backend")]
    before = comparison.old["backends"][old_label]["reasons"] if old_label else {}
    grown = Counter(backend["reasons"].get(change.new)) - Counter(before.get(change.new))
    return [reason for reason, _ in grown.most_common(_REASONS_NAMED)]


def _command(comparison: Comparison, change: Change) -> str | None:
    if change.backend not in comparison.new["backends"] or "/" not in change.case:
        return None
    options = change.failure.get("rerun_options") if change.failure else None
    return case_command(comparison.new["backends"][change.backend], change.case, options)


def _headline(comparison: Comparison) -> str:
    compared = f"{counted(comparison.compared, 'case')} compared"
    fixes = sum(change.kind == FIXED for change in comparison.changes)
    fixed = f", {fixes:,} fixed" * bool(fixes)
    if comparison.status == "regressed":
        return f"{counted(comparison.regressions, 'case')} regressed{fixed}; {compared}."
    if comparison.untraced:
        return f"Cannot tell what became of {counted(comparison.untraced, 'passing case')}; {compared}."
    if not comparison.compared:
        return "The runs have no case in common."
    left_out = f"; {comparison.unselected:,} of the old run's were not" * bool(comparison.unselected)
    return f"{compared}, with {counted(len(comparison.changes), 'change')}{fixed}{left_out}."


def _setting(results: Results, key: str) -> str:
    return spell_setting(results["selection"].get(key) or "none")


def _warnings(comparison: Comparison) -> Iterator[str]:
    old, new = comparison.old, comparison.new
    if old["seed"] != new["seed"]:
        yield f"The seeds differ ({old['seed']} and {new['seed']}), so a change may come from the input data."
    differences = [
        f"{key} ({before} -> {after})"
        for key in {**old["selection"], **new["selection"]}
        if (before := _setting(old, key)) != (after := _setting(new, key))
    ]
    if differences:
        yield f"The case lists differ in {', '.join(one_line(text, 200) for text in differences)}."
    if comparison.unselected:
        yield f"Not compared: {counted(comparison.unselected, 'case')} that the new run was not asked to run."
    if comparison.added:
        yield f"Not compared: {counted(comparison.added, 'case')} that only the new run has, none failing."
    if comparison.has_unnamed_groups:
        yield (
            "The case lists differ from this opsweep's, so some passing cases cannot be named (the runs are "
            f"from opsweep {old['opsweep']} and {new['opsweep']}). Failures are still compared, by id."
        )
    if comparison.untraced:
        yield f"Not compared: {counted(comparison.untraced, 'case')} that passed and cannot be traced."
    for old_label, new_label in comparison.pairs:
        if old_label is None or new_label is None:
            yield f"Only the {'old' if old_label else 'new'} run has the backend {old_label or new_label}."
    for name, results in (("old", old), ("new", new)):
        if not results["complete"]:
            yield f"The {name} run stopped early."
        yield from (f"The {name} run had a problem: {problem}" for problem in results["problems"])
