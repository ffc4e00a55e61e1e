"""What the benchmarks share: the cost of a whole command, a sweep as such a command, and tables."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from opsweep_cases.operators import FIRST_OPS

ROOT = Path(__file__).parents[1]
# The figures for speed are of these, so that they compare from one release to the next.
FIRST_OPERATORS = f"--op={','.join(FIRST_OPS)}"


class Cost(NamedTuple):
    cpu_seconds: float  # with every descendant that was waited for
    wall_seconds: float
    status: int
    output: str


def cost_of(command: Sequence[str | Path], **popen_options: Any) -> Cost:
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT, **popen_options)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read().decode(errors="replace")
    return Cost(usage.ru_utime + usage.ru_stime, wall_seconds, process.returncode, output)


def cost_of_sweep(options: Sequence[str], folder: Path) -> Cost:
    """Of `opsweep run`, with its report in `folder`. A run that is not clean ends the benchmark."""
    cost = cost_of([sys.executable, "-m", "opsweep", "run", *options, f"--report-dir={folder}"])
    if cost.status:
        sys.exit(f"{cost.output[-4000:]}\nopsweep run {' '.join(options)} exited with {cost.status}")
    return cost


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """In Markdown, each row as it comes. Columns after the first `text_columns` hold numbers."""
    print(f"| {' | '.join(header)} |")
    print("|" + "---|" * text_columns + "--:|" * (len(header) - text_columns), flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
