"""Whole commands beside the first release, and the newer operators beside plain pytest.

    python benchmarks/speed.py [--rounds=N] [ROW...]

The first release is taken out of git, and both run in this environment, in turns. An engine runs the first
22 operators' first cases on both sides, with that release's known failures. The slow ones are narrowed.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
import time
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from statistics import median

from measuring import ROOT, argument_parser, cost_of, cost_of_sweep, print_table
from overhead import NO_PLUGINS, PYTEST

from opsweep.results.loading import load_results
from opsweep.results.totals import judged
from opsweep_cases.operators import FIRST_OPS, OPERATORS

FIRST_RELEASE = "103bd89"
COMPILED = ["--depth=quick", "--op=mul", "--dtype=float32", "--family=broadcast"]
ENGINES = {
    "onnxruntime": [],
    "opencv": [],
    "litert": [],
    "openvino": ["--op=mul", "--dtype=float32"],
    "jax,compile=on": COMPILED,
    "torch,compile=on": COMPILED,
}
PLAIN_ITEMS = 5000
# It ends the run at its first case, and leaves the time of that.
STOPWATCH = """
import os, signal, time
from opsweep import Backend

class Stopwatch(Backend):
    supported_operators = "all"

    def run(self, case, inputs):
        with open("first", "w") as file:
            print(time.time(), file=file)
        os.killpg(int(os.environ["GROUP"]), signal.SIGKILL)
        os._exit(0)
"""


def first_release(folder):
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder / "first-release", filter="data")
    return folder / "first-release"


def environment_for(checkout):
    """With a cache of its own for torch's compiler, so that neither side finds the other's kernels."""
    roots = os.pathsep.join(str(checkout / name) for name in ("cases", "references", "harness"))
    return {
        **os.environ,
        "PYTHONPATH": roots,
        "PYTHONDONTWRITEBYTECODE": "",
        "TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1",
    }


def engine_rate(engine, checkout, known, folder):
    command = [sys.executable, "-m", "opsweep", "run", f"--backend={engine}", *ENGINES[engine]]
    command += [f"--known-failures={known}", f"--report-dir={folder / 'report'}"]
    cost = cost_of(command, cwd=folder, env=environment_for(checkout))
    results = load_results(folder / "report")
    if not results["complete"] or not results["backends"]:
        sys.exit(cost.output[-4000:])
    return sum(judged(each["counts"]) for each in results["backends"].values()) / cost.cpu_seconds


def seconds_to_start(options, checkout, folder):
    (folder / "stopwatch.py").write_text(STOPWATCH)
    command = [sys.executable, "-m", "opsweep", "run", "--backend=stopwatch.py:Stopwatch", *options]
    began = time.time()
    in_a_group = ["sh", "-c", 'GROUP=$$ exec "$@"', "sh", *command]
    cost_of(in_a_group, cwd=folder, env=environment_for(checkout), start_new_session=True)
    seconds = float((folder / "first").read_text()) - began
    (folder / "first").unlink()
    return seconds


def newer_operators(folder):
    ops = [op for op, each in OPERATORS.items() if op not in FIRST_OPS and not each.has_nodes]
    cost = cost_of_sweep(["--backend=numpy", f"--op={','.join(ops)}"], folder / "report")
    ours = load_results(folder / "report")["backends"]["numpy"]["counts"]["pass"] / cost.cpu_seconds
    suite = Path(__file__).with_name("plain_newer_suite.py")
    environment = {**NO_PLUGINS, "PLAIN_IDS": str(folder / "ids")}
    subprocess.run([sys.executable, suite, str(PLAIN_ITEMS), *ops], env=environment, check=True)
    cost = cost_of([*PYTEST, "--noconftest", f"--rootdir={suite.parent}", suite], env=environment)
    if f"{PLAIN_ITEMS} passed" not in cost.output:
        sys.exit(cost.output[-4000:])
    return ours, PLAIN_ITEMS / cost.cpu_seconds


def rows(names, rounds, folder):
    earlier = first_release(folder)

    def row(what, measure, digits=0, times=rounds):
        ours, theirs = map(median, zip(*(measure() for _ in range(times)), strict=True))
        return what, f"{ours:,.{digits}f}", f"{theirs:,.{digits}f}", f"{ours / theirs:.2f}"

    for engine in (each for each in ENGINES if each.partition(",")[0] in names):
        name = engine.partition(",")[0]
        if name not in ("jax", "torch") or find_spec(name):
            known = earlier / f"known-failures/{name}.toml"
            yield row(
                f"{' '.join(f'`{each}`' for each in (engine, *ENGINES[engine]))}: cases per CPU second",
                lambda engine=engine, known=known: [
                    engine_rate(engine, each, known, folder) for each in (ROOT, earlier)
                ],
                digits=int(ENGINES[engine] is COMPILED),
            )
    if "newer" in names:
        yield row(
            "The newer operators on `numpy`, beside plain pytest: the same", lambda: newer_operators(folder)
        )
    for options in ([], ["--op=add"]) if "start" in names else ():
        yield row(
            f"Seconds to the first case, {f'with `{options[0]}`' if options else 'of all operators'}",
            lambda options=options: [seconds_to_start(options, each, folder) for each in (ROOT, earlier)],
            digits=1,
            times=max(rounds, 3),
        )


def main():
    parser = argument_parser(__doc__)
    names = [*(each.partition(",")[0] for each in ENGINES), "newer", "start"]
    parser.add_argument("rows", nargs="*", default=names, metavar="ROW", help=", ".join(names))
    parser.add_argument("--rounds", type=int, default=1, metavar="N", help="each side has its median")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        print_table(["What", "Now", "Beside", "Ratio"], rows(options.rows, options.rounds, Path(name)))


if __name__ == "__main__":
    main()
