"""Installs real engine releases, and checks that generated cases find the faults that each one had.

    python benchmarks/real_releases.py [--python=PATH] [--folder=DIR] [NAME...]

A fault that was fixed counts as found only if a case of its kind fails on the old release and passes on
the new. One that is still there counts if a case of its kind fails. No case is named: each run is the
standard depth, narrowed to the operator and dtype to save time. A fault of a graph counts only as the
smallest case of a finding, with at most three nodes.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from measuring import argument_parser
from real_faults import FAULTS, OLD_NUMPY

from opsweep.results.loading import load_results
from opsweep.results.verdict_runs import unpack_verdicts
from opsweep_cases.conditions import parse_condition
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import nodes_of
from opsweep_cases.parse import parse_case
from opsweep_cases.traits.of_cases import traits_of


def interpreter_for(requirements, options):
    if not requirements:
        return sys.executable
    folder = options.folder / requirements[0].replace("==", "-")
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        base = options.python if OLD_NUMPY in requirements else sys.executable
        subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        (folder / "ready").touch()
    return python


def verdicts_on(fault, requirements, options):
    """Each case's verdict, and the version that really ran. Of graphs, only each finding's smallest."""
    report = options.folder / "report"
    shutil.rmtree(report, ignore_errors=True)
    backend = f"--backend={fault.backend},python={interpreter_for(requirements, options)}"
    narrowing = [
        f"--op={fault.op}",
        f"--dtype={fault.dtype}",
        *[f"--family={fault.family}"] * bool(fault.family),
        *[f"--enable-tag={fault.tag}"] * bool(fault.tag),
    ]
    # Known crashes cut no group off, and known failures are not run twice.
    known = Path(__file__).parents[1] / "known-failures" / f"{fault.backend.split(',')[0]}.toml"
    command = [sys.executable, "-m", "opsweep", "run", backend, f"--report-dir={report}", *narrowing]
    is_excused = not requirements and fault.op != "graph"
    subprocess.run([*command, *[f"--known-failures={known}"] * is_excused], capture_output=True)
    results = load_results(report)
    if not results["backends"]:
        sys.exit(json.dumps(results["problems"]))
    [ran] = results["backends"].values()
    version, verdicts = ran["description"]["version"].split("-")[0], {}
    if fault.op == "graph":
        smallest = {each["smallest"]["case"]: each["verdict"] for each in results["findings"]}
        return {key: smallest[key] for key in smallest if 1 < len(nodes_of(parse_case(key))) <= 3}, version
    for group in plan_groups(
        Selection(**{key: results["selection"][key] for key in ("ops", "dtypes", "families")})
    ):
        in_order = unpack_verdicts(ran["groups"].get(group.name, ("", ""))[1])
        verdicts.update(zip(group.cases().ids(), in_order, strict=False))
    return verdicts, version


def look_for(fault, options):
    old, old_version = verdicts_on(fault, fault.old, options)
    conditions = list(map(parse_condition, fault.when))
    failing = [
        case_id
        for case_id, verdict in old.items()
        if verdict in fault.verdicts
        and fault.data in ("", parse_case(case_id).data)
        and all(each.holds(traits_of(parse_case(case_id))) for each in conditions)
    ]
    new_version = ""
    if fault.new:
        new, new_version = verdicts_on(fault, fault.new, options)
        failing = [case_id for case_id in failing if new[case_id] == "pass"]
    example = f"`{min(failing, key=len)}`" if failing else "NOT FOUND"
    print(f"| {fault.name} | {old_version} | {new_version} | {len(failing):,} | {example} |", flush=True)
    return bool(failing)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", help="only the faults whose names start like this")
    parser.add_argument("--python", default="python3.10", help="for the releases that need NumPy 1")
    parser.add_argument("--folder", type=Path, default=Path("build/releases"), help="where to install them")
    options = parser.parse_args()
    options.folder = options.folder.resolve()
    print("| Fault | Fails on | Passes on | Cases | One of them |\n|---|---|---|--:|---|")
    found = [
        look_for(fault, options) for fault in FAULTS if fault.name.startswith(tuple(options.names) or "")
    ]
    print(f"\n{sum(found)} of {len(found)} found")
    return 0 if found and all(found) else 1


if __name__ == "__main__":
    sys.exit(main())
