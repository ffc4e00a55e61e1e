"""Words each hunt, and decides whether the sweep caught enough."""

from collections.abc import Sequence

from opsweep.selfcheck.faults import EVERY_OPERATOR
from opsweep.selfcheck.hunt import Hunt

# Of the faults of the real kinds. Those in every operator must all be caught at any depth.
REQUIRED_PERCENT = {"quick": 90, "standard": 100, "full": 100}


def describe(hunt: Hunt, name_width: int) -> str:
    if hunt.catch:
        result = f"{hunt.catch.family:<18}{hunt.catch.verdict:<13}{hunt.catch.case_id}"
    elif hunt.problem:
        result = f"ERROR: {hunt.problem}"
    else:
        result = f"MISSED by {hunt.cases_run:,} cases. {hunt.fault.description}"
    line = f"  {hunt.fault.name:<{name_width}}  {result}"
    if hunt.accidents:
        first = " ".join(hunt.accidents[0].split())
        line += f"\n    not counted: {len(hunt.accidents):,} other failures, such as {first:.300}"
    return line


def score(hunts: Sequence[Hunt], depth: str) -> tuple[list[str], bool]:
    """The closing lines, and whether the check passes."""
    lines, passes = [], True
    for title, part, required in (
        (
            "planted faults",
            [hunt for hunt in hunts if hunt.fault.kind != EVERY_OPERATOR],
            REQUIRED_PERCENT[depth],
        ),
        (
            "constant outputs and wrong indices",
            [hunt for hunt in hunts if hunt.fault.kind == EVERY_OPERATOR],
            100,
        ),
    ):
        if part:
            caught = sum(hunt.catch is not None for hunt in part)
            lines.append(
                f"{title}: caught {caught} of {len(part)} ({100 * caught // len(part)}%); needs {required}%"
            )
            passes &= 100 * caught >= required * len(part)
    if untried := sum(bool(hunt.problem) for hunt in hunts):
        lines.append(f"{untried} could not be tried; see ERROR above")
    return lines, passes and not untried
