"""How time, memory and results.json grow from the standard depth to the full one. Needs Linux.

python benchmarks/growth.py [BACKEND]

Memory is the sum of each process's own peak, which is at least their peak together.
"""

import re
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from measuring import FIRST_OPERATORS, argument_parser, cost_of_sweep, print_table

from opsweep.results.loading import load_results


def descendants(process):
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        for child in children.read_text().split():
            yield child
            yield from descendants(child)


def watch(peaks, done):
    while not done.wait(0.1):
        # A process may end while it is being read.
        with suppress(OSError):
            for process in descendants("self"):
                for kilobytes in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
                    peaks[process] = int(kilobytes) * 1024 / 1e6


def measure(backend, depth, folder):
    peaks, done = {}, threading.Event()
    threading.Thread(target=watch, args=(peaks, done), daemon=True).start()
    cost = cost_of_sweep(
        [f"--backend={backend}", f"--depth={depth}", FIRST_OPERATORS, "--enable-tag=long"], folder
    )
    done.set()
    cases = sum(each["counts"]["pass"] for each in load_results(folder)["backends"].values())
    size = (folder / "results.json").stat().st_size / 1e3
    return cases, cost.cpu_seconds, sum(peaks.values()), max(peaks.values()), size


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("backend", nargs="?", default="numpy")
    backend = parser.parse_args().backend
    with tempfile.TemporaryDirectory() as name:
        standard, full = (measure(backend, depth, Path(name)) for depth in ("standard", "full"))
    rows = [
        ["standard", *(f"{figure:,.0f}" for figure in standard)],
        ["full", *(f"{figure:,.0f}" for figure in full)],
        ["ratio", *(f"{high / low:.2f}" for low, high in zip(standard, full, strict=True))],
    ]
    print_table(["Depth", "Cases", "CPU s", "Memory, MB", "Largest process, MB", "results.json, KB"], rows)


if __name__ == "__main__":
    main()
