"""The sweep's cost beside plain pytest's: for each case, and for starting at all.

python benchmarks/overhead.py [numpy] [opencl] [start]

Every figure is for a whole command with its workers. Plain pytest runs plain_suite.py with no plugin and no
cache folder. The two sides take turns, since a shared machine's speed drifts, and each has its median.
"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import FIRST_OPERATORS, argument_parser, cost_of, cost_of_sweep, print_table

from opsweep.results.loading import load_results

PLAIN_ITEMS = 10_000
ROUNDS = 5
STARTS = 15
PYTEST = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", f"--config-file={os.devnull}"]
NO_PLUGINS = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def plain_rate(backend):
    suite = Path(__file__).with_name("plain_suite.py")
    environment = {**NO_PLUGINS, "PLAIN_BACKEND": backend, "PLAIN_ITEMS": str(PLAIN_ITEMS)}
    cost = cost_of([*PYTEST, "--noconftest", f"--rootdir={suite.parent}", suite], env=environment)
    if f"{PLAIN_ITEMS} passed" not in cost.output:
        sys.exit(cost.output[-4000:])
    return PLAIN_ITEMS / cost.cpu_seconds


def per_case(backend, folder):
    options = [f"--backend={backend}" + ",target=0" * (backend == "opencl"), FIRST_OPERATORS]
    if backend == "opencl":
        cost_of_sweep(options, folder)  # fills the driver's cache
    pairs = [(plain_rate(backend), cost_of_sweep(options, folder).cpu_seconds) for _ in range(ROUNDS)]
    plain, seconds = map(median, zip(*pairs, strict=True))
    [counts] = [each["counts"] for each in load_results(folder)["backends"].values()]
    rate = counts["pass"] / seconds
    what = f"`{backend}`, standard depth: cases per CPU second, median of {ROUNDS}"
    return what, f"{rate:,.0f}", f"{plain:,.0f}", f"{rate / plain:.1f}"


def start(folder):
    (empty := folder / "empty").mkdir()
    options = ["--case=add/float32/2x3,3", "--backend=numpy"]
    pairs = [
        (cost_of_sweep(options, folder).wall_seconds, cost_of(PYTEST, cwd=empty, env=NO_PLUGINS).wall_seconds)
        for _ in range(STARTS)
    ]
    ours, plain = map(median, zip(*pairs, strict=True))
    return (
        f"One case, beside no test: seconds, median of {STARTS}",
        f"{ours:.2f}",
        f"{plain:.2f}",
        f"{ours / plain:.1f}",
    )


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("rows", nargs="*", default=["numpy", "opencl", "start"])
    with tempfile.TemporaryDirectory() as name:
        rows = (
            start(Path(name)) if row == "start" else per_case(row, Path(name))
            for row in parser.parse_args().rows
        )
        print_table(["What", "opsweep", "Plain pytest", "Ratio"], rows)


if __name__ == "__main__":
    main()
