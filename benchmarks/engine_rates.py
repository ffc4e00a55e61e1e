"""Cases per CPU second on each engine, for the whole command with its workers.

    python benchmarks/engine_rates.py [--folder=DIR] [ENGINE...]

Each engine runs the standard depth against its known failures. Only cases that the engine ran count. The
`numpy` backend runs first, so that each rate also has a ratio that carries over to other machines.
"""

import argparse
import resource
import subprocess
import sys
from pathlib import Path

from opsweep.results.loading import load_results
from opsweep.results.tally import judged

ENGINES = ("onnxruntime", "opencv", "litert", "ncnn", "openvino")
KNOWN = Path(__file__).parents[1] / "known-failures"


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rate_of(backend, folder):
    known = [f"--known-failures={path}" for path in KNOWN.glob(f"{backend}.toml")]
    command = [
        sys.executable,
        "-m",
        "opsweep",
        "run",
        f"--backend={backend}",
        f"--report-dir={folder}",
        *known,
    ]
    before = cpu_seconds()
    subprocess.run(command, capture_output=True)
    seconds = cpu_seconds() - before
    results = load_results(folder)
    cases = judged(results["backends"][backend]["counts"])
    return cases, seconds, results["status"]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("engines", nargs="*", default=ENGINES)
    parser.add_argument("--folder", type=Path, default=Path("reports/standard"), help="where the reports go")
    options = parser.parse_args()
    print("| Backend | Run | Cases judged | CPU s | Cases per CPU s | Of `numpy`'s rate |")
    print("|---|---|--:|--:|--:|--:|")
    baseline = None
    for backend in ("numpy", *options.engines):
        cases, seconds, status = rate_of(backend, options.folder / backend)
        rate = cases / seconds
        baseline = baseline or rate
        print(
            f"| `{backend}` | {status} | {cases:,} | {seconds:.0f} | {rate:,.0f} | {rate / baseline:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
