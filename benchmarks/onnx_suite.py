"""ONNX's backend suite on ONNX Runtime, beside the sweep on the same.

    python benchmarks/onnx_suite.py [--depth=DEPTH]

ONNX's side is its node cases for the CPU, through its own runner and onnxruntime.backend, with one thread
as ours has. Its model cases are left out, since some are downloaded. It builds its cases at import, so its
rate is given for the whole command and for the cases alone. A case counts as judged if it passes or gives a
wrong answer, and not if the engine refuses its model.
"""

import json
import os
import sys
import tempfile
import time
import unittest
from pathlib import Path

from measuring import argument_parser, cost_of, cost_of_sweep, print_table


def run_node_cases(path):
    """Writes each case's node types, outcome and CPU seconds."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime.backend
    from onnx.backend.test import BackendTest
    from onnx.backend.test.loader import load_model_tests

    types = {
        test.name: [node.op_type for node in test.model.graph.node] for test in load_model_tests(kind="node")
    }
    one_thread = {name: {"intra_op_num_threads": 1} for name in types}
    suite = BackendTest(onnxruntime.backend, test_kwargs=one_thread).test_cases["OnnxBackendNodeModelTest"]
    records = []
    for name in types:
        result, began = unittest.TestResult(), time.process_time()
        suite(f"{name}_cpu").run(result)
        outcome = "wrong" if result.failures else "refused" if result.errors or result.skipped else "pass"
        records.append({"types": types[name], "outcome": outcome, "seconds": time.process_time() - began})
    path.write_text(json.dumps(records))


def measure(depth, folder):
    """For each row: its name, cases, cases judged, cases that pass and CPU seconds."""
    # Imported here, so that ONNX's side does not pay for them.
    from measuring import FIRST_OPERATORS
    from other_suites import ONNX_OPS
    from standard_reports import options_for

    from opsweep.results.loading import load_results
    from opsweep.results.totals import judged

    ours = cost_of_sweep([*options_for("onnxruntime"), f"--depth={depth}", FIRST_OPERATORS], folder)
    counts = load_results(folder)["backends"]["onnxruntime"]["counts"]
    yield f"opsweep, {depth} depth", sum(counts.values()), judged(counts), counts["pass"], ours.cpu_seconds

    theirs = cost_of([sys.executable, __file__, f"--node-cases-into={folder / 'onnx.json'}"])
    if theirs.status:
        sys.exit(theirs.output[-4000:])
    every = json.loads((folder / "onnx.json").read_text())
    shared = [each for each in every if len(each["types"]) == 1 and each["types"][0] in ONNX_OPS]
    for name, records, seconds in (
        ("ONNX, whole command", every, theirs.cpu_seconds),
        ("ONNX, the cases alone", every, sum(each["seconds"] for each in every)),
        ("ONNX, the cases of our operators alone", shared, sum(each["seconds"] for each in shared)),
    ):
        outcomes = [each["outcome"] for each in records]
        yield name, len(records), len(records) - outcomes.count("refused"), outcomes.count("pass"), seconds


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--depth", default="standard", help="of the sweep")
    parser.add_argument("--node-cases-into", type=Path, metavar="FILE", help="run ONNX's side only")
    options = parser.parse_args()
    if options.node_cases_into:
        run_node_cases(options.node_cases_into)
        return
    with tempfile.TemporaryDirectory() as folder:
        rows = list(measure(options.depth, Path(folder)))
    rates = [judged / seconds for _, _, judged, _, seconds in rows]
    print_table(
        ["Suite", "Cases", "Judged", "Pass", "CPU s", "Judged per CPU s", "Ours is, times"],
        (
            (name, *(f"{n:,}" for n in counts), f"{seconds:.2f}", f"{rate:,.0f}", f"{rates[0] / rate:.1f}")
            for (name, *counts, seconds), rate in zip(rows, rates, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
