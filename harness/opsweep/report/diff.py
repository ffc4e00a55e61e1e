"""Two runs compared, for the terminal and as diff.html."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from opsweep.report.rendering import render
from opsweep.results.comparison import KINDS, Change, Comparison
from opsweep.results.format import Results
from opsweep.results.wording import case_command, device_line, spell_setting
from opsweep.text import counted, one_line, printable

_LINES_PER_KIND = 15
_CASES_PER_PAGE = 3000


class Bundle(NamedTuple):
    """The changes that share a backend, an operator and both verdicts."""

    title: str
    is_regression: bool
    changes: list[Change]
    command: str | None  # runs the first of them as the new run did


def render_diff(comparison: Comparison) -> str:
    sections = _sections(comparison)
    page = render(
        "diff.html",
        comparison=comparison,
        headline=_headline(comparison),
        warnings=list(_warnings(comparison)),
        sections=sections,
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
        for title, is_regression, changes, command in bundles[:_LINES_PER_KIND]:
            yield f"  {one_line(title)}: {counted(len(changes), 'case')}{', REGRESSION' * is_regression}"
            example = f"rerun: {command}" if is_regression and command else f"such as {changes[0].case}"
            yield f"      {printable(example)}"
        if rest := sum(len(bundle.changes) for bundle in bundles[_LINES_PER_KIND:]):
            yield f"  ... and {counted(rest, 'more case')}"
    yield ""
    yield from (f"WARNING: {one_line(warning, 1000)}" for warning in _warnings(comparison))
    yield f"{comparison.status}: {_headline(comparison)}"


def _sections(comparison: Comparison) -> dict[str, list[Bundle]]:
    alike: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for change in comparison.changes:
        op = f"{change.case.partition('/')[0]} on " * ("/" in change.case)
        title = f"{op}{change.backend}, {change.old} -> {change.new}{' (known)' * change.is_known}"
        alike[change.kind, title].append(change)
    sections: dict[str, list[Bundle]] = {kind: [] for kind in KINDS}
    for (kind, title), changes in alike.items():
        sections[kind].append(
            Bundle(title, changes[0].is_regression, changes, _command(comparison, changes[0]))
        )
    return {
        kind: sorted(bundles, key=lambda bundle: (not bundle.is_regression, -len(bundle.changes)))
        for kind, bundles in sections.items()
        if bundles
    }


def _command(comparison: Comparison, change: Change) -> str | None:
    if change.backend not in comparison.new["backends"] or "/" not in change.case:
        return None
    options = change.failure.get("rerun_options") if change.failure else None
    return case_command(comparison.new["backends"][change.backend], change.case, options)


def _headline(comparison: Comparison) -> str:
    compared = f"{counted(comparison.compared, 'case')} compared"
    if comparison.status == "regressed":
        return f"{counted(comparison.regressions, 'case')} regressed; {compared}."
    if comparison.untraced:
        return f"Cannot tell what became of {counted(comparison.untraced, 'passing case')}; {compared}."
    if not comparison.compared:
        return "The runs have no case in common."
    left_out = f"; {comparison.unselected:,} of the old run's were not" * bool(comparison.unselected)
    return f"{compared}, with {counted(len(comparison.changes), 'change')}{left_out}."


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
