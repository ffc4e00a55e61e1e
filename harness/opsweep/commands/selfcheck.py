"""`opsweep selfcheck`: how many planted faults does the sweep catch?"""

from collections.abc import Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from itertools import groupby

from opsweep.commands import Parser, UsageError
from opsweep.selfcheck.fault import Fault
from opsweep.selfcheck.faults import FAULTS
from opsweep.selfcheck.hunt import Hunter
from opsweep.selfcheck.score import REQUIRED_PERCENT, describe, score
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.spelling import unknown


def _select(patterns: Sequence[str]) -> list[Fault]:
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in FAULTS):
            raise UsageError(unknown("fault", pattern, FAULTS))
    return [fault for name, fault in FAULTS.items() if any(fnmatchcase(name, each) for each in patterns)]


def main(arguments: list[str]) -> int:
    parser = Parser(
        prog="opsweep selfcheck", description="Run the sweep on backends that are broken on purpose."
    )
    parser.add_argument("--depth", choices=REQUIRED_PERCENT, default="standard", help="default: standard")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for the input data")
    parser.add_argument(
        "--fault", action="append", metavar="NAME", help="only this fault; takes * and is repeatable"
    )
    parser.add_argument("--list", action="store_true", help="describe the faults, and run nothing")
    options = parser.parse_args(arguments)
    faults = _select(options.fault or ["*"])
    width = max(len(fault.name) for fault in faults)
    kinds = groupby(faults, key=lambda fault: fault.kind)
    if options.list:
        for kind, alike in kinds:
            print(
                kind,
                *(f"  {each.name:<{width}}  {each.host:<8}{each.description}" for each in alike),
                sep="\n",
            )
        return 0

    groups = plan_groups(Selection(options.depth, ops=tuple({op for fault in faults for op in fault.ops})))
    print(f"depth {options.depth}, seed {options.seed}: the family, verdict and case that caught each")
    hunts = []
    with closing(Hunter(groups, options.seed)) as hunter:
        for kind, alike in kinds:
            print(kind)
            for fault in alike:
                hunts.append(hunter.hunt(fault))
                print(describe(hunts[-1], width), flush=True)
    lines, passes = score(hunts, options.depth)
    print("", *lines, "selfcheck passed" if passes else "selfcheck FAILED", sep="\n")
    return 0 if passes else 1
