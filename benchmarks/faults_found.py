"""Writes docs/faults-found.md from report folders, which may come from several machines.

python benchmarks/faults_found.py --run reports/standard/*      # where each sweep ran
python benchmarks/faults_found.py reports/standard/* > docs/faults-found.md

A script fails on any machine that lacks its engine or its device. So `--run` runs each finding's script on
the machine of the sweep, and keeps the outcomes in the report's folder for the page to quote.
"""

import argparse
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from opsweep.results.loading import ResultsError, load_results

OUTCOMES = "reproducers.json"
SCRIPT_SECONDS = 300

INTRODUCTION = """# Faults found

What the sweep finds in the first 22 operators of real engines. For the other operators and engines, read
the known failures. A CPU is x86-64 with AVX2, unless a heading says more.
`benchmarks/faults_found.py` writes this page
from the sweeps' reports, and each finding's script ran where its sweep did. A cause is the reason in
[known-failures/](../known-failures); the rest comes from the results. Show a case with `opsweep show ID`, and
get its script with `opsweep run --backend=NAME --case=ID`. A script that reads stray memory can pass by luck.
"""


def run_script(folder, finding):
    """Its exit status and last words. The status is None if it did not end."""
    command = [sys.executable, folder / finding["reproducer"]]
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=SCRIPT_SECONDS)
    except subprocess.TimeoutExpired:
        return {"status": None, "said": ""}
    return {"status": done.returncode, "said": (done.stderr or done.stdout).strip()[-400:]}


def keep_outcomes(folder, jobs):
    results = load_results(folder)
    findings = results["findings"]
    with ThreadPoolExecutor(jobs) as pool:
        outcomes = pool.map(partial(run_script, folder), findings)
    scripts = {finding["reproducer"]: outcome for finding, outcome in zip(findings, outcomes, strict=True)}
    (folder / OUTCOMES).write_text(json.dumps({"started": results["started"], "scripts": scripts}, indent=1))
    for script, outcome in scripts.items():
        print(f"{folder / script}: {wording(outcome)}")


def kept_outcomes(folder, results):
    path = folder / OUTCOMES
    kept = json.loads(path.read_text()) if path.exists() else {}
    if kept.get("started") != results["started"]:
        raise ResultsError(f"the scripts of {folder} have not run: use --run on the machine that swept it")
    return kept["scripts"]


def wording(outcome):
    if outcome["status"] is None:
        return "hangs"
    if "ModuleNotFoundError" in outcome["said"]:
        return "could not run"
    return "fails" if outcome["status"] else "passed once"


def cell(text):
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;").replace("*", "\\*")


def command(backend, selection):
    """The sweep's command, less the options that do not change which cases run."""
    words = [f"--depth={selection['depth']}"]
    for option, key in {"op": "ops", "dtype": "dtypes", "family": "families", "case": "case_ids"}.items():
        words += [f"--{option}={value}" for value in selection[key]]
    words += [f"--enable-tag={tag}" for tag in selection["tags"] if tag not in selection["marks"]]
    for option, key in {"-m": "marks", "-k": "keywords"}.items():
        words += [option, selection[key]] if selection[key] else []
    return f"{backend['command'].partition(' --report-dir=')[0]} {shlex.join(words)}"


def section(folder, note):
    results = load_results(folder)
    if not results["complete"]:
        raise ResultsError(f"the sweep of {folder} stopped early")
    outcomes = kept_outcomes(folder, results) if results["findings"] else {}
    for label, backend in results["backends"].items():
        if not (findings := [finding for finding in results["findings"] if finding["backend"] == label]):
            continue
        reasons = {rule["rule"]: rule["reason"] for rule in backend["known_failures"]}
        description, selection = backend["description"], results["selection"]
        version = description.get("version", "").split("-")[0]
        yield f"\n## {cell(label)} {cell(version)}, {selection['depth']} depth{note and ', '}{cell(note)}\n"
        yield f"On {cell(description.get('device', backend['device']))}:\n"
        yield f"    {command(backend, selection)}\n"
        yield "| Cause | Trigger | Smallest case | Verdict | Its script |\n|---|---|---|---|---|"
        for finding in findings:
            cells = [
                cell(reasons.get(finding["rule"], "No known failure covers it.")),
                cell(finding["trigger"]),
                f"`{finding['smallest']['case']}`",
                finding["verdict"],
                wording(outcomes[finding["reproducer"]]),
            ]
            yield f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="FOLDER[=NOTE]", help="a note ends the heading")
    parser.add_argument("--run", action="store_true", help="run the findings' scripts, and write no page")
    parser.add_argument("--jobs", type=int, default=1, help="how many scripts run at once")
    options = parser.parse_args()
    folders = [(Path(name), note) for name, _, note in (each.partition("=") for each in options.folders)]
    try:
        if options.run:
            for folder, _ in folders:
                keep_outcomes(folder, options.jobs)
        else:
            lines = [line for folder, note in folders for line in section(folder, note)]
            print(INTRODUCTION, "\n".join(lines), sep="")
    except ResultsError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
