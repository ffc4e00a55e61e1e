"""How well findings match the traced causes, in reports of runs that had known-failures files.

    python benchmarks/finding_quality.py [--keep=DIR] REPORT...

Each run's failures are grouped again without their rules, on the real backend. A failure's cause is the rule
that covered it, and a finding's main cause is that of most of its failures. A finding is mixed if over 5% of
its failures have another. The last columns are the findings' time, and that as a share
of the sweep's. standard_reports.py makes such reports; run it on an idle machine.
"""

import sys
from collections import Counter

from measuring import print_table
from regrouping import read_options, regroup, started, write_report

from opsweep.results.loading import load_results
from opsweep.tuning import tune_process

MIXED = 0.05


def row_for(folder, keep):
    results = load_results(folder)
    failures = results["failures"]
    if not failures or not all(failure["known"] for failure in failures):
        sys.exit(f"{folder} must have failures, and a known-failure rule for each")
    rules = [failure["rule"] for failure in failures]
    with started(*results["backends"]) as running:
        seconds = regroup(folder, results, running)
    if keep:
        write_report(results, keep / folder.name)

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
    options = read_options(__doc__)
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
