"""The sweep's rate on each engine, beside a bare loop that builds and runs the same models.

    python benchmarks/engine_rates.py [ENGINE...] [--depth=D] [--op=OP] [--dtype=DTYPE] [--family=FAMILY]

Our side is the CPU time of the whole command with its workers, against the engine's known failures.
bare_loop.py says what its two clocks include. One process cannot outlive a crash, so groups in which the
engine crashes, hangs or writes astray are left out of both sides. The sides take turns, and each has its
median.

The standard depth takes OpenVINO over half an hour; narrow it.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from measuring import FIRST_OPERATORS, argument_parser, cost_of_sweep, print_table
from standard_reports import ENGINES, options_for

from opsweep.results.loading import load_results
from opsweep.results.totals import judged
from opsweep.results.verdict_runs import unpack_verdicts

NARROWING = ("depth", "op", "dtype", "family")
FATAL = {"crash", "timeout", "memory"}


def bare_seconds(engine, folder, names):
    """For each group that the loop survives, by each of its clocks."""
    seconds = {}
    while names:
        command = [sys.executable, Path(__file__).with_name("bare_loop.py"), engine, folder, *names]
        loop = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if loop.returncode > 0:
            sys.exit(loop.stderr[-4000:])
        lines = loop.stdout.splitlines()
        seconds.update(zip(names, [list(map(float, line.split())) for line in lines], strict=False))
        names = names[len(lines) + 1 :]
    return seconds


def row_for(engine, narrowing, rounds, folder):
    options = [*options_for(engine), *narrowing]
    first = cost_of_sweep(options, folder)
    groups = load_results(folder)["backends"][engine]["groups"]
    counts = {name: Counter(unpack_verdicts(runs)) for name, (_, runs) in groups.items()}
    ran = [name for name in counts if judged(counts[name])]
    loops = [bare_seconds(engine, folder, [name for name in ran if not FATAL & counts[name].keys()])]
    if left_out := [name for name in ran if name not in loops[0]]:
        options.append("-k=" + " and ".join(f"not {engine}-{name}]" for name in left_out))
    sweeps = [cost_of_sweep(options, folder) if left_out else first]
    for _ in range(rounds - 1):
        loops.append(bare_seconds(engine, folder, list(loops[0])))
        sweeps.append(cost_of_sweep(options, folder))
    ours = median(cost.cpu_seconds for cost in sweeps)
    models, whole = (median(sum(each[clock] for each in loop.values()) for loop in loops) for clock in (0, 1))
    cases, every_case = (sum(judged(counts[name]) for name in names) for names in (loops[0], ran))
    numbers = (cases, every_case - cases, cases / ours, cases / whole, cases / models)
    return f"`{engine}`", *(f"{each:,.0f}" for each in numbers), f"{whole / ours:.0%}", f"{models / ours:.0%}"


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("engines", nargs="*", default=ENGINES)
    parser.add_argument("--rounds", type=int, default=3)
    for name in NARROWING:
        parser.add_argument(f"--{name}", action="append", default=[], help="as for opsweep run")
    options = parser.parse_args()
    narrowing = [f"--{name}={value}" for name in NARROWING for value in getattr(options, name)]
    narrowing += [FIRST_OPERATORS] * (not options.op)
    header = ["Engine", "Cases judged", "Left out", "Per CPU s", "Whole loop", "Models alone"]
    header += ["Of the whole loop", "Of the models alone"]
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            row_for(engine, narrowing, options.rounds, Path(folder, engine)) for engine in options.engines
        )
        print_table(header, rows)


if __name__ == "__main__":
    main()
