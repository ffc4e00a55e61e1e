"""Counts how often one fault gives one finding, and two faults in an operator give findings of their own.

    python benchmarks/planted_causes.py [--every=N]

The faults are selfcheck's overrides of NumPy, so the cause of each failure is known.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from measuring import argument_parser

from opsweep.backend import Backend
from opsweep.results.loading import load_results
from opsweep.selfcheck.faults import FAULTS
from opsweep.selfcheck.planted import Planted

OPS_FOR_A_FAULT = 3
# A finding is mixed if each fault alone accounts for this share of its failures.
LEAST_SHARE = 0.05


class Both(Backend):
    """The second fault shows wherever the first does not."""

    def __init__(self, first, second):
        self._first, self._second = Planted(first), Planted(second)
        self._sound = self._first._sound
        self.features, self.supported_operators = self._first.features, self._first.supported_operators

    def run(self, case, inputs):
        [right], [wrong] = (each.run_batch([case], [inputs]) for each in (self._sound, self._first))
        is_sound = isinstance(wrong, np.ndarray) and np.array_equal(right, wrong, equal_nan=True)
        [result] = self._second.run_batch([case], [inputs]) if is_sound else [wrong]
        if isinstance(result, Exception):
            raise result
        return result


def findings_of(backend, ops):
    """Each with the ids of its failures."""
    with tempfile.TemporaryDirectory() as folder:
        options = [f"--backend={backend}", f"--op={','.join(ops)}", f"--report-dir={folder}"]
        command = [sys.executable, "-m", "opsweep", "run", "--depth=quick", "-k=not big and not large"]
        environment = os.environ | {"OPSWEEP_FINDINGS_SECONDS": "60"}
        subprocess.run([*command, *options], env=environment, capture_output=True, check=False)
        results = load_results(Path(folder))
    if not results["complete"] or results["absent"]:
        sys.exit(f"the run of {backend} did not finish: {results['absent'] or results['problems']}")
    cases = defaultdict(set)
    for failure in results["failures"]:
        cases[failure["finding"]].add(failure["case"])
    return [(finding, cases[number]) for number, finding in enumerate(results["findings"])]


def alone(name):
    return findings_of(f"opsweep.selfcheck.planted:Planted,fault={name}", FAULTS[name].ops[:OPS_FOR_A_FAULT])


def mixed_in(pair, failing):
    """The findings that hold failures which only the one fault gives, and which only the other does."""
    op, *names = pair
    one, other = (failing[name] for name in names)
    found = findings_of(f"{__file__}:Both,first={names[0]},second={names[1]}", [op])
    if not found:
        sys.exit(f"{' and '.join(names)} fail apart, and not together")
    return [
        finding
        for finding, cases in found
        if min(len(cases & (one - other)), len(cases & (other - one))) >= LEAST_SHARE * len(cases)
    ]


def pairs_among(failing):
    """Neighbours in the list of an operator's faults, if each fails a case that the other does not."""
    by_op = defaultdict(dict)
    for name, cases in failing.items():
        op = FAULTS[name].ops[0]
        by_op[op][name] = {each for each in cases if each.startswith(f"{op}/")}
    for op, own in by_op.items():
        yield from ((op, a, b) for a, b in pairwise(own) if own[a] - own[b] and own[b] - own[a])


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth fault")
    names = [name for name, each in FAULTS.items() if each.override][:: parser.parse_args().every]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = {name: own for name, own in zip(names, pool.map(alone, names), strict=True) if own}
        failing = {name: set().union(*(cases for _, cases in own)) for name, own in found.items()}
        pairs = list(pairs_among(failing))
        mixed = dict(zip(pairs, pool.map(lambda pair: mixed_in(pair, failing), pairs), strict=True))
    if unseen := [name for name in names if name not in found]:
        print(f"{len(unseen)} fail no case of these narrow runs, and are not counted:", *unseen, sep="\n    ")
    for name, own in found.items():
        if own[1:]:
            print(f"{name} is cut up:", *(finding["trigger"] for finding, _ in own), sep="\n    ")
    for (_, one, other), own in mixed.items():
        if own:
            print(f"{one} and {other} are mixed:", *(each["trigger"] for each in own), sep="\n    ")
    whole, apart = sum(len(own) == 1 for own in found.values()), sum(not own for own in mixed.values())
    print(f"{whole} of {len(found)} faults give one finding; {apart} of {len(pairs)} pairs stay apart")


if __name__ == "__main__":
    main()
