"""How well findings match the traced causes, in reports of runs that had known-failures files.

    python benchmarks/finding_quality.py [--keep=DIR] REPORT...

Each run's failures are grouped again without their rules, on the real backend. A failure's cause is the rule
that covered it, and a finding's main cause is that of most of its failures. A finding is mixed if over 5% of
its failures have another. The last columns are the findings' time, and that as a share
of the sweep's. standard_reports.py makes such reports; run it on an idle machine.
"""

import sys
import time
from collections import Counter
from pathlib import Path

from measuring import argument_parser, print_table

from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import parse_specs
from opsweep.findings.assembly import add_findings
from opsweep.report.folder import ReportFolder
from opsweep.results.case_verdicts import selection_from
from opsweep.results.loading import load_results
from opsweep.results.verdict_runs import digest_of
from opsweep.sweep.settings import DEFAULT_CASE_TIMEOUT, Settings
from opsweep.tuning import tune_process
from opsweep_cases.groups import plan_groups

MIXED = 0.05


def regroup(folder, results):
    """Returns the seconds that it took."""
    selection = selection_from(results["selection"])
    groups = plan_groups(selection)
    digests = {group.name: digest_of(group) for group in groups}
    for backend in results["backends"].values():
        if any(digests.get(name) != digest for name, (digest, _) in backend["groups"].items()):
            sys.exit(f"{folder} was made with other cases than this opsweep lists; run it again")
        backend["known"] = 0
    specs, running = parse_specs(list(results["backends"])), RunningBackends(DEFAULT_CASE_TIMEOUT, False)
    # A sweep leaves its workers running, so findings do not pay for the start.
    running.enlist(specs)
    if running.absent:
        sys.exit(f"{folder}: its backend cannot start: {running.absent[0][1]}")
    before = time.monotonic()
    add_findings(
        results, groups, running, Settings(selection, results["seed"]), began=before - results["seconds"]
    )
    seconds = time.monotonic() - before
    running.close()
    return seconds


def row_for(folder, keep):
    results = load_results(folder)
    failures = results["failures"]
    if not failures or not all(failure["known"] for failure in failures):
        sys.exit(f"{folder} must have failures, and a known-failure rule for each")
    rules = [failure.pop("rule") for failure in failures]
    for failure in failures:
        failure["known"] = False
    seconds = regroup(folder, results)
    if keep:
        (report := ReportFolder(keep / folder.name)).clear()
        report.publish(results)

    causes = [Counter() for _ in results["findings"]]
    for failure, rule in zip(failures, rules, strict=True):
        causes[failure["finding"]][rule] += 1
    mains = [each.most_common(1)[0] for each in causes]
    led = Counter(rule for rule, _ in mains)
    numbers = (
        len(set(rules)),
        len(causes),
        sum(count < (1 - MIXED) * each.total() for (_, count), each in zip(mains, causes, strict=True)),
        len(set(rules) - set(led)),
        f"{sum(count for _, count in mains) / len(failures):.1%}",
        max(led.values()),
        f"{seconds:.1f}",
        f"{seconds / results['seconds']:.2f}",
    )
    return ", ".join(f"`{label}`" for label in results["backends"]), *map(str, numbers)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT", help="a report folder")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where to write the regrouped reports")
    options = parser.parse_args()
    tune_process()
    header = [
        "Backend",
        "Causes",
        "Findings",
        "Mixed",
        "Causes without a finding",
        "Failures with their own cause",
        "Most findings for a cause",
        "Seconds",
        "Of the sweep",
    ]
    print_table(header, (row_for(folder, options.keep) for folder in options.reports))


if __name__ == "__main__":
    main()
