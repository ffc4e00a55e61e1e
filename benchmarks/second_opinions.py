"""Runs the witness of each known `fault` on other engines, and lists those that none of them passes.

python benchmarks/second_opinions.py [ENGINE...]

A fault that every engine shares may be a mistake of our reference. `numpy` is no witness here: we wrote it.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib
from measuring import ROOT, argument_parser, print_table

from opsweep.results.loading import load_results
from opsweep.results.verdict_runs import unpack_verdicts

ENGINES = ("onnxruntime", "torch", "opencv", "openvino,route=onnx", "tract", "jax", "litert")


def witnesses_by_file():
    for path in sorted((ROOT / "known-failures").glob("*.toml")):
        rules = tomllib.loads(path.read_text())["failure"]
        if own := [rule["witness"] for rule in rules if rule.get("kind") == "fault"]:
            yield path.stem, own


def passed_by(engine, case_ids):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "opsweep", "run", f"--backend={engine}", f"--report-dir={folder}"]
        without_findings = os.environ | {"OPSWEEP_FINDINGS_SECONDS": "0"}
        subprocess.run(
            [*command, *(f"--case={each}" for each in case_ids)], capture_output=True, env=without_findings
        )
        [ran] = load_results(Path(folder))["backends"].values()
    return {name for name, group in ran["groups"].items() if list(unpack_verdicts(group[1])) == ["pass"]}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("engines", nargs="*", default=ENGINES)
    witnesses = dict(witnesses_by_file())
    alone = {(name, case_id) for name, own in witnesses.items() for case_id in own}
    for engine in parser.parse_args().engines:
        asked = {each for each in alone if not each[0].startswith(engine.split(",")[0])}
        passed = passed_by(engine, sorted({case_id for _, case_id in asked})) if asked else ()
        alone -= {(name, case_id) for name, case_id in asked if case_id in passed}
    rows = []
    for name, own in witnesses.items():
        lone = [f"`{case_id}`" for case_id in own if (name, case_id) in alone]
        rows.append((f"`{name}`", str(len(own)), str(len(own) - len(lone)), " ".join(lone)))
    print_table(["Known failures", "Faults", "Another engine passes", "None does"], rows)


if __name__ == "__main__":
    main()
