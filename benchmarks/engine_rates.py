"""The sweep's rate on each engine, beside a bare loop that builds and runs the same models.

    python benchmarks/engine_rates.py [ENGINE...] [--depth=D] [--op=OP] [--dtype=DTYPE] [--family=FAMILY]

Our side is the CPU time of the whole command with its workers, against the engine's known failures.
bare_loop.py says what the other side includes. One process cannot outlive a crash, so groups in which the
engine crashes, hangs or writes astray are left out of both sides. The last column has the sweep with them.

The standard depth takes OpenVINO over half an hour; narrow it.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measuring import argument_parser, cost_of_sweep, print_table
from standard_reports import ENGINES, options_for

from opsweep.results.loading import load_results
from opsweep.results.totals import judged
from opsweep.results.verdict_runs import unpack_verdicts

NARROWING = ("depth", "op", "dtype", "family")
FATAL = {"crash", "timeout", "memory"}


def bare_seconds(engine, folder, names):
    """For each group that the loop survives."""
    seconds = {}
    while names:
        command = [sys.executable, Path(__file__).with_name("bare_loop.py"), engine, folder, *names]
        loop = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if loop.returncode > 0:
            sys.exit(loop.stderr[-4000:])
        lines = loop.stdout.split()
        seconds.update(zip(names, map(float, lines), strict=False))
        names = names[len(lines) + 1 :]
    return seconds


def row_for(engine, narrowing, folder):
    options = [*options_for(engine), *narrowing]
    whole = ours = cost_of_sweep(options, folder)
    groups = load_results(folder)["backends"][engine]["groups"]
    counts = {name: Counter(unpack_verdicts(runs)) for name, (_, runs) in groups.items()}
    ran = [name for name in counts if judged(counts[name])]
    bare = bare_seconds(engine, folder, [name for name in ran if not FATAL & counts[name].keys()])
    if left_out := [name for name in ran if name not in bare]:
        others = " and ".join(f"not {engine}-{name}]" for name in left_out)
        ours = cost_of_sweep([*options, f"-k={others}"], folder)
    cases, every_case = (sum(judged(counts[name]) for name in names) for names in (bare, ran))
    bare_total = sum(bare.values())
    return (
        f"`{engine}`",
        f"{cases:,}",
        f"{every_case - cases:,}",
        f"{cases / ours.cpu_seconds:,.0f}",
        f"{cases / bare_total:,.0f}",
        f"{bare_total / ours.cpu_seconds:.0%}",
        f"{every_case / whole.cpu_seconds:,.0f}",
    )


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("engines", nargs="*", default=ENGINES)
    for name in NARROWING:
        parser.add_argument(f"--{name}", action="append", default=[], help="as for opsweep run")
    options = parser.parse_args()
    narrowing = [f"--{name}={value}" for name in NARROWING for value in getattr(options, name)]
    header = [
        "Engine",
        "Cases judged",
        "Left out",
        "Per CPU s",
        "Bare loop",
        "Ratio",
        "Per CPU s, none left out",
    ]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (row_for(engine, narrowing, Path(folder, engine)) for engine in options.engines))


if __name__ == "__main__":
    main()
