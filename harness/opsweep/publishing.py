"""The end of a run or a merge: findings, and the files of the report folder."""

import traceback
from collections.abc import Sequence
from pathlib import Path

from opsweep.driver.roster import Roster
from opsweep.findings.saving import save_findings
from opsweep.report.html import render_report
from opsweep.report.job_summary import job_summary
from opsweep.results.files import replace_file, save_results
from opsweep.results.format import Results
from opsweep.settings import Settings
from opsweep_cases.groups import Group


def explain_failures(
    results: Results, groups: Sequence[Group], roster: Roster, settings: Settings, *, began: float | None
) -> None:
    """Whatever stops this, the verdicts still reach the report."""
    try:
        # A clean run does not pay even for the import.
        from opsweep.findings.assembly import add_findings

        add_findings(results, groups, roster, settings, began=began)
    except KeyboardInterrupt:
        results["notices"].append("The run was stopped before its failures were grouped into findings.")
    except Exception:
        results["notices"].append(
            f"A fault in opsweep kept it from making findings: {traceback.format_exc(-3)}"
        )


def publish(folder: Path, results: Results) -> Path | None:
    """The page. If it cannot be written, that fails the run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        save_findings(folder, results)
        save_results(folder, results)
        replace_file(folder / "index.html", render_report(results))
        replace_file(folder / "summary.md", job_summary(results))
    except OSError as error:
        results["problems"].append(f"the report could not be written: {error}")
        results["status"] = "failed"
        return None
    return folder / "index.html"
