"""`opsweep merge DIR...`: one report from the shards of a run."""

import os
from collections.abc import Sequence
from pathlib import Path

from opsweep.commands import Parser, UsageError, reading_results
from opsweep.findings.explaining import explain_failures
from opsweep.merging.checks import check_case_lists, read_parts
from opsweep.merging.coverage import check_groups_ran
from opsweep.merging.joining import merge
from opsweep.models.coverage import add_coverage
from opsweep.report.folder import ReportFolder
from opsweep.report.terminal import summary_lines
from opsweep.results.files import ReportFolderError
from opsweep.results.format import Results
from opsweep.text import counted
from opsweep_cases.groups import plan_groups


def main(arguments: list[str]) -> int:
    parser = Parser(
        prog="opsweep merge",
        description="Join the shards of a run into one report. No backend is needed.",
        epilog="Exit status: 0 passed, 1 failed or a shard is incomplete, 4 the shards do not make up a run.",
    )
    parser.add_argument(
        "shards", nargs="+", type=Path, metavar="DIR", help="a shard's report folder, or its results.json"
    )
    parser.add_argument("--report-dir", type=Path, default="reports", metavar="DIR", help="default: reports")
    options = parser.parse_intermixed_args(arguments)
    folder = options.report_dir.expanduser().resolve()
    _protect(options.shards, folder)
    with reading_results(*options.shards):
        results = _merged(options.shards)
    try:
        (report := ReportFolder(folder)).clear()
    except ReportFolderError as error:
        raise UsageError(str(error)) from None
    page = report.publish(results)
    print(f"opsweep: {results['status']}, from {counted(len(options.shards), 'shard')}")
    print(*summary_lines(results, page), sep="\n")
    return 0 if results["status"] == "passed" else 1


def _protect(shards: Sequence[Path], folder: Path) -> None:
    written = {os.path.realpath(folder / name) for name in ("results.json", "findings")}
    for shard in shards:
        own = [shard / "results.json", shard / "findings"] if os.path.isdir(shard) else [shard]
        if written & set(map(os.path.realpath, own)):
            raise UsageError(f"the report would replace that of {shard}; choose another --report-dir")


def _merged(shards: Sequence[Path]) -> Results:
    parts = read_parts(shards)
    settings = parts[0].settings()
    groups = plan_groups(settings.selection)
    check_case_lists(parts, groups)
    check_groups_ran(parts, groups)
    results = merge(parts)
    if results["failures"]:
        of_shards = [finding for part in parts for finding in part.results["findings"]]
        explain_failures(results, groups, parts[0].running, settings, began=None, of_shards=of_shards)
    if models := results.get("models"):
        add_coverage(results, models, groups)
    return results
