"""`opsweep draft-known DIR`: writes or updates a known-failures file from a run."""

import sys
from pathlib import Path

from opsweep.commands import Parser, UsageError, reading_results
from opsweep.known.document import Document
from opsweep.known.reading import KnownFailuresError, read_content
from opsweep.known.updating import update
from opsweep.results.files import replace_file
from opsweep.results.format import Results
from opsweep.results.loading import load_results
from opsweep.text import counted, one_line


def main(arguments: list[str]) -> int:
    parser = Parser(
        prog="opsweep draft-known",
        description="Print a known-failures file for a run's new findings, or bring one up to date.",
    )
    parser.add_argument("report", nargs="?", default="reports", help="a report folder, or its results.json")
    parser.add_argument(
        "--update",
        metavar="FILE",
        help="write or refresh this file, keep its reasons, and print what changed",
    )
    options = parser.parse_args(arguments)
    path = Path(options.update).expanduser().resolve() if options.update else None
    try:
        content = read_content(path, options.update) if path and path.exists() else b""
        document = Document.parse(content, options.update or "")
    except KnownFailuresError as error:
        raise UsageError(str(error)) from None
    with reading_results(options.report):
        results = _finished(load_results(options.report))
        changes = update(document, results, options.update or "")
        text = document.text()
    if path is None:
        # TOML is UTF-8, whatever the terminal is.
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        return 0
    try:
        replace_file(path, text.replace("\n", "\r\n") if b"\r\n" in content else text)
    except OSError as error:
        raise UsageError(f"cannot write {options.update}: {error.strerror}") from None
    print(*changes or ["no rule and no failure changed"], sep="\n")
    lacking = sum(not each.rule.reason for each in document.rules)
    advice = f"; write the reason for {lacking:,} of them" * bool(lacking)
    print(f"{one_line(options.update)} has {counted(len(document.rules), 'rule')}{advice}")
    if cut_off := _cut_off(results):
        print(f"NOTE: {counted(cut_off, 'case')} were cut off. Run with this file, and update it again.")
    return 0


def _finished(results: Results) -> Results:
    if not results["backends"]:
        raise UsageError("that run has no verdicts; run it again to the end")
    if results["failures"] and not results["findings"]:
        raise UsageError("that run was stopped before it had findings; run it again to the end")
    return results


def _cut_off(results: Results) -> int:
    skipped = (
        item for each in results["backends"].values() for item in each["reasons"].get("skipped", {}).items()
    )
    return sum(count for reason, count in skipped if reason.startswith("cut off"))
