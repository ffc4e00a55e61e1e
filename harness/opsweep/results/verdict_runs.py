"""A group's verdicts in order, as runs: "3960 pass,9 wrong-value"."""

from collections.abc import Iterable
from itertools import groupby


def pack_verdicts(verdicts: Iterable[str]) -> str:
    return ",".join(f"{len(list(run))} {verdict}" for verdict, run in groupby(verdicts))
