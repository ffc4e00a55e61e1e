"""Phrases that the terminal and the HTML report share."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

from opsweep.verdicts import FAILING

Record = Mapping[str, Any]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """A backend's text must not move the cursor or recolour the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str, width: int = 300) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else f"{line[: width - 3]}..."


def device_line(description: Mapping[str, str]) -> str:
    labels = {"device": "", "driver": "driver ", "version": "version "}
    return (
        ", ".join(label + description[key] for key, label in labels.items() if key in description)
        or "not described"
    )


def counts_line(tally: Record) -> str:
    parts = [f"{count:,} {verdict}" for verdict, count in tally["counts"].items()]
    return (", ".join(parts) or "no cases") + (f" ({tally['known']:,} known)" if tally["known"] else "")


def new_failures(tally: Record) -> int:
    return int(sum(tally["counts"].get(verdict, 0) for verdict in FAILING) - tally["known"])


def rerun_command(results: Record, failure: Record) -> str:
    options = failure.get("rerun_options") or shlex.quote(f"--case={failure['case']}")
    return f"{results['backends'][failure['backend']]['command']} {options}"


def failure_message(failure: Record) -> str:
    return str(failure["message"]) + (
        "\nIt passes when run alone." if failure.get("needs_other_cases") else ""
    )


def varied(failures: Sequence[Record]) -> list[Record]:
    """The first failure of each backend, operator and verdict, then the second, and so on."""
    kinds = defaultdict(list)
    for failure in failures:
        kinds[failure["backend"], failure["op"], failure["verdict"]].append(failure)
    return [failure for failure in chain.from_iterable(zip_longest(*kinds.values())) if failure]
