"""The way into findings, for the end of a run or a merge."""

import traceback
from collections.abc import Sequence

from opsweep.driver.running_backends import RunningBackends
from opsweep.results.format import Finding, Results
from opsweep.sweep.settings import Settings
from opsweep_cases.groups import Group


def explain_failures(
    results: Results,
    groups: Sequence[Group],
    running: RunningBackends,
    settings: Settings,
    *,
    began: float | None,
    of_shards: Sequence[Finding] = (),
) -> bool:
    """Whether Ctrl-C cut it short. Whatever stops this, the verdicts still reach the report."""
    try:
        # A clean run does not pay even for the import.
        from opsweep.findings.assembly import add_findings

        if was_stopped := add_findings(results, groups, running, settings, began=began, of_shards=of_shards):
            results["notices"].append("The run was stopped before all of its findings were shrunk.")
        return was_stopped
    except KeyboardInterrupt:
        results["notices"].append("The run was stopped before its failures were grouped into findings.")
        return True
    except Exception:
        results["notices"].append(
            f"A fault in opsweep kept it from making findings: {traceback.format_exc(-3)}"
        )
        return False
