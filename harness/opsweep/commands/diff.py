"""`opsweep diff OLD NEW`: what changed between two runs."""

import os
from pathlib import Path

from opsweep.commands import Parser, UsageError, reading_results
from opsweep.report.diff import diff_lines, render_diff
from opsweep.results.comparison import compare
from opsweep.results.files import PAGE_MARK, ReportFolderError, claim_folder, replace_file
from opsweep.results.loading import load_results

_EXIT_STATUSES = {"no regression": 0, "regressed": 1, "inconclusive": 2}


def _path_to_report(results: str, start: Path) -> str | None:
    folder = Path(results) if Path(results).is_dir() else Path(results).parent
    return os.path.relpath(folder, start) if (folder / "index.html").is_file() else None


def main(arguments: list[str]) -> int:
    parser = Parser(
        prog="opsweep diff",
        description="Compare two runs, case by case.",
        epilog="Exit status: 0 no regression, 1 a regression, 2 cannot tell, 4 bad usage or an unfit file.",
    )
    for name in ("old", "new"):
        parser.add_argument(name, metavar=name.upper(), help="a report folder, or its results.json")
    parser.add_argument(
        "--report-dir", type=Path, default="reports", metavar="DIR", help="for diff.html (default: reports)"
    )
    options = parser.parse_args(arguments)
    page = options.report_dir / "diff.html"
    with reading_results(options.old, options.new):
        comparison = compare(load_results(options.old), load_results(options.new))
        text, lines = (
            render_diff(comparison, _path_to_report(options.new, page.parent)),
            list(diff_lines(comparison)),
        )
    try:
        claim_folder(options.report_dir, {page.name: PAGE_MARK})
        replace_file(page, text)
    except ReportFolderError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise UsageError(f"cannot write {page}: {error.strerror}") from None
    print(*lines, f"report: {page}", sep="\n")
    return _EXIT_STATUSES[comparison.status]
