"""The failures as data for scripts/failures.js, within a given number of bytes.

An id is a front (operator and dtypes) and a form, and many failures share each. So a failure that is only
named costs two numbers, and the search can reach far more failures than the page can describe.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from opsweep.report.rendering import script_json
from opsweep.results.format import Failure, Results, RuleResults
from opsweep.results.wording import command_start, failure_message, varied
from opsweep.text import clipped, printable

MAX_FINDINGS = 500
_DETAILS_SHARE = 0.2
_MESSAGES_SHARE = 0.15


def list_failures(results: Results, room: int) -> dict[str, Any]:
    """A row is [kind, form], or [kind, description] for a failure that has one."""
    failures = results["failures"]
    # What is cut is cut evenly from every backend, operator and verdict, known failures first.
    by_worth = sorted(varied(failures), key=lambda failure: failure["known"]) if room > 0 else []
    descriptions = _descriptions(by_worth, room)
    room -= sum(len(script_json(description)) for description in descriptions.values())
    kinds: dict[tuple[Any, ...], int] = {}
    forms: dict[str, int] = {}
    rows: dict[int, list[Any]] = {}
    for failure in sorted(by_worth, key=lambda failure: id(failure) not in descriptions):
        form = failure["case"].split("/", 2)[-1]
        front = failure["case"].removesuffix(form)
        kind = (
            *(failure.get(key) for key in ("backend", "op", "verdict", "known", "finding", "rule")),
            front,
        )
        # A row's brackets and commas, its two numbers, and what it is the first to need.
        room -= 4 + len(f"{kinds.get(kind, len(kinds))}{forms.get(form, len(forms))}")
        room -= 0 if kind in kinds else len(script_json(kind)) + 1
        room -= 0 if form in forms else len(script_json(form)) + 1
        if room < 0:
            break
        rest = descriptions.get(id(failure)) or forms.setdefault(form, len(forms))
        rows[id(failure)] = [kinds.setdefault(kind, len(kinds)), rest]
    in_order = sorted(failures, key=lambda failure: failure["known"]) if rows else []
    described = [rest for _, rest in rows.values() if isinstance(rest, dict)]
    return {
        "total": len(failures),
        "described": len(described),
        "detailed": sum("detail" in description for description in described),
        "commands": {label: command_start(backend) for label, backend in results["backends"].items()},
        "reasons": {rule["rule"]: printable(clipped(rule["reason"], 600)) for _, rule in _rules(results)},
        "mentions": list(_mentions(results)),
        "kinds": list(kinds),
        "forms": list(forms),
        "rows": [rows[id(failure)] for failure in in_order if id(failure) in rows],
    }


def _rules(results: Results) -> Iterator[tuple[str, RuleResults]]:
    for label, backend in results["backends"].items():
        yield from ((label, rule) for rule in backend["known_failures"])


def _mentions(results: Results) -> Iterator[tuple[str, str, str, int | None]]:
    """The ids that the page shows outside the list: each with its backend, what it is, and any finding."""
    for number, finding in enumerate(results["findings"][:MAX_FINDINGS], 1):
        yield finding["smallest"]["case"], finding["backend"], "fails, and is the smallest case of", number
        if passing := finding["nearest_pass"]:
            yield passing, finding["backend"], "passes, and is the nearest pass of", number
    for label, rule in _rules(results):
        yield rule["witness"], label, f"is the witness of {printable(rule['rule'])}", None


def _descriptions(failures: Sequence[Failure], room: int) -> dict[int, dict[str, Any]]:
    """By each failure's identity."""
    detailed = [failure for failure in failures if "detail" in failure]
    descriptions = dict(_describe(detailed, ("rerun_options", "detail"), room * _DETAILS_SHARE))
    others = [failure for failure in failures if id(failure) not in descriptions]
    return descriptions | dict(_describe(others, ("rerun_options",), room * _MESSAGES_SHARE))


def _describe(
    failures: Sequence[Failure], keys: Sequence[str], room: float
) -> Iterator[tuple[int, dict[str, Any]]]:
    for failure in failures:
        message = printable(clipped(failure_message(failure)))
        description: dict[str, Any] = {"case": failure["case"], "message": message}
        description |= {"node": failure["node"]["case"]} if "node" in failure else {}
        description |= {key: value for key, value in failure.items() if key in keys}
        room -= len(script_json(description))
        if room < 0:
            return
        yield id(failure), description
