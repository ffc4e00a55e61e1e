"""Writes docs/faults-found.md from the reports of standard sweeps, after running every reproducer.

python benchmarks/faults_found.py reports/standard/* > docs/faults-found.md
"""

import subprocess
import sys
from pathlib import Path

from opsweep.results.loading import load_results

INTRODUCTION = """# Faults found

What the sweep finds in the pinned engine releases, on an x86-64 CPU with AVX2. `benchmarks/faults_found.py`
writes this page from the reports of `benchmarks/engine_rates.py`, and runs each finding's reproducer as it
does so. A cause is the reason in [known-failures/](../known-failures); the rest comes from the results.
Show a case with `opsweep show ID`, and get its reproducer with `opsweep run --backend=NAME --case=ID`.
A script that reads stray memory can pass by luck.
"""


def cell(text):
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;").replace("*", "\\*")


def reproduces(folder, finding):
    script = folder / finding["reproducer"]
    return (
        "fails" if subprocess.run([sys.executable, script], capture_output=True).returncode else "passed once"
    )


def section(folder):
    results = load_results(folder)
    for label, backend in results["backends"].items():
        reasons = {rule["rule"]: rule["reason"] for rule in backend["known_failures"]}
        if findings := [finding for finding in results["findings"] if finding["backend"] == label]:
            version = backend["description"]["version"].split("-")[0]
            yield f"\n## {label} {version}, {results['selection']['depth']} depth\n"
            yield "| Cause | Trigger | Smallest case | Verdict | Its script |\n|---|---|---|---|---|"
        for finding in findings:
            cause = cell(reasons.get(finding["rule"], "Not traced."))
            smallest = f"`{finding['smallest']['case']}`"
            cells = [
                cause,
                cell(finding["trigger"]),
                smallest,
                finding["verdict"],
                reproduces(folder, finding),
            ]
            yield f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print(INTRODUCTION, end="")
    for name in sys.argv[1:]:
        for line in section(Path(name)):
            print(line)
