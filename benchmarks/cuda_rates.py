"""Cases per second on `cuda`, beside a loop of CuPy calls with transfers for each case. Needs a GPU.

python benchmarks/cuda_rates.py [DEPTH:WORKERS...]

A sweep's time is that of the whole command, `long` cases included, with the kernels already compiled.
0 workers means no `-n`.
"""

import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from measuring import FIRST_OPERATORS, argument_parser, cost_of_sweep, print_table
from plain_suite import CASES, on_cupy

from opsweep.results.loading import load_results

LOOP_CASES = 10_000
SWEEP = ["--backend=cuda", FIRST_OPERATORS, "--enable-tag=long"]


def loop_rate():
    jobs = [(op, np.ones(left, np.float32), np.ones(right, np.float32)) for _, op, left, right in CASES]
    for job in jobs:
        on_cupy(*job)
    began = time.perf_counter()
    for job in islice(cycle(jobs), LOOP_CASES):
        on_cupy(*job)
    return LOOP_CASES / (time.perf_counter() - began)


def rows(runs, folder):
    cost_of_sweep([*SWEEP, "--depth=quick", "-n8"], folder)  # fills the cache of kernels
    loop = loop_rate()
    yield "CuPy, transfers for each case", f"{LOOP_CASES:,}", "", "", f"{loop:,.0f}", "1.0"
    for depth, workers in (run.split(":") for run in runs):
        cost = cost_of_sweep([*SWEEP, f"--depth={depth}", f"-n{workers}"], folder)
        cases = load_results(folder)["backends"]["cuda"]["counts"]["pass"]
        rate = cases / cost.wall_seconds
        what = f"`--depth={depth}" + f" -n {workers}" * (workers != "0") + "`"
        yield (
            what,
            f"{cases:,}",
            f"{cost.wall_seconds:.1f}",
            f"{cost.cpu_seconds:.0f}",
            f"{rate:,.0f}",
            f"{rate / loop:.1f}",
        )


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("runs", nargs="*", default=["standard:0", "full:12", "full:0"])
    with tempfile.TemporaryDirectory() as name:
        print_table(
            ["Run", "Cases", "Seconds", "CPU s", "Cases per second", "Ratio"],
            rows(parser.parse_args().runs, Path(name)),
        )


if __name__ == "__main__":
    main()
