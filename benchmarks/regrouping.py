"""Makes the findings of a saved run again, as a user without known failures would get them."""

import sys
import time
from contextlib import contextmanager
from pathlib import Path

from measuring import argument_parser

from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import parse_specs
from opsweep.findings.assembly import add_findings
from opsweep.report.folder import ReportFolder
from opsweep.results.case_verdicts import selection_from
from opsweep.results.verdict_runs import digest_of
from opsweep.sweep.settings import DEFAULT_CASE_TIMEOUT, Settings
from opsweep_cases.groups import plan_groups


def read_options(description):
    parser = argument_parser(description)
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT", help="a report folder")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where to write the regrouped reports")
    return parser.parse_args()


def write_report(results, folder):
    report = ReportFolder(folder)
    report.clear()
    report.publish(results)


@contextmanager
def started(*labels):
    running = RunningBackends(DEFAULT_CASE_TIMEOUT, False)
    running.enlist(parse_specs(list(labels)))
    try:
        if running.absent:
            sys.exit(f"{running.absent[0][0].label} cannot start: {running.absent[0][1]}")
        yield running
    finally:
        running.close()


def regroup(folder, results, running):
    """Returns the seconds that it took. Like a sweep, `running` has its workers started."""
    selection = selection_from(results["selection"])
    groups = plan_groups(selection)
    digests = {group.name: digest_of(group) for group in groups}
    for backend in results["backends"].values():
        if any(digests.get(name) != digest for name, (digest, _) in backend["groups"].items()):
            sys.exit(f"{folder} was made with other cases than this opsweep lists; run it again")
        backend["known"] = 0
    for failure in results["failures"]:
        for each in (failure, failure.get("node", failure)):
            each["known"] = False
            each.pop("rule", None)
    before = time.monotonic()
    settings = Settings(selection, results["seed"])
    add_findings(results, groups, running, settings, began=before - results["seconds"])
    return time.monotonic() - before
