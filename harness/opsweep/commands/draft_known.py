"""`opsweep draft-known DIR`: known-failure rules for a run's new findings, for a person to complete."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opsweep.commands import Parser, UsageError
from opsweep.known.reading import FORMAT
from opsweep.report.wording import one_line
from opsweep.results.loading import ResultsError, load_results


def main(arguments: list[str]) -> int:
    parser = Parser(
        prog="opsweep draft-known", description="Print known-failure rules for a run's new findings."
    )
    parser.add_argument("report", nargs="?", default="reports", help="a report folder, or its results.json")
    try:
        results = load_results(Path(parser.parse_args(arguments).report))
    except ResultsError as error:
        raise UsageError(str(error)) from None
    if results["failures"] and not results["findings"]:
        raise UsageError("that run was stopped before it had findings; run it again to the end")
    print(f"format = {FORMAT}")
    for finding in results["findings"]:
        if not finding["known"]:
            print("", *_rule(finding, results["backends"][finding["backend"]]["description"]), sep="\n")
    return 0


def _toml(value: Any) -> str:
    """JSON's strings and lists are TOML's too, if what they hold is printable."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return json.dumps(value, ensure_ascii=False)


def _rule(finding: Mapping[str, Any], description: Mapping[str, str]) -> Iterator[str]:
    for comment in (finding["trigger"], finding["diagnosis"], finding["smallest"]["message"]):
        if comment:
            yield f"# {one_line(comment, 400)}"
    # Another interpreter is one machine's way to pick a version.
    fields: dict[str, Any] = {"backend": re.sub(",python=[^,]*", "", finding["backend"])}
    if version := re.match(r"\d+(\.\d+)*(?![\w.])", description.get("version", "")):
        fields["versions"] = f"=={version[0]}"
    fields |= {**finding["selectors"], "verdict": finding["verdicts"], "witness": finding["witness"]}
    if finding["repeats"] in ("sometimes", "not alone"):
        fields["varying"] = True
    yield "[[failure]]"
    yield 'reason = ""  # required: what causes it'
    yield from (f"{key} = {_toml(value)}" for key, value in fields.items())
