"""Runs the first 22 operators' standard depth on each engine with its known failures, and keeps the reports.

python benchmarks/standard_reports.py [--folder=DIR] [ENGINE...]

finding_quality.py reads them.
"""

from pathlib import Path

from measuring import FIRST_OPERATORS, ROOT, argument_parser, cost_of_sweep, print_table

from opsweep.results.loading import load_results

ENGINES = ("onnxruntime", "opencv", "litert", "ncnn", "openvino")


def options_for(engine):
    known = (ROOT / "known-failures").glob(f"{engine}.toml")
    return [f"--backend={engine}", *(f"--known-failures={path}" for path in known)]


def row_for(engine, folder):
    cost = cost_of_sweep([*options_for(engine), FIRST_OPERATORS], folder)
    backend = load_results(folder)["backends"][engine]
    counts = backend["counts"]
    numbers = (counts.get("pass", 0), backend["known"], counts.get("unsupported", 0), cost.cpu_seconds)
    return f"`{engine}` {backend['description']['version']}", *(f"{number:,.0f}" for number in numbers)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("engines", nargs="*", default=ENGINES)
    parser.add_argument("--folder", type=Path, default=Path("reports/standard"), help="where the reports go")
    options = parser.parse_args()
    rows = (row_for(engine, options.folder / engine) for engine in options.engines)
    print_table(["Backend", "Pass", "Known failures", "Unsupported", "CPU s"], rows)


if __name__ == "__main__":
    main()
