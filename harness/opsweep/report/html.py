"""index.html: one file that needs no network."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from opsweep.elements import spell_index
from opsweep.report import wording
from opsweep.report.wording import Record
from opsweep_cases.operators import OPS

_FAILURES_SHOWN = 150
_WIDEST_ROW = 32


def render_report(results: Record) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    failures = sorted(
        results["failures"], key=lambda each: each["verdict"] == "wrong-value" and "detail" not in each
    )
    shown = sorted(wording.varied(failures), key=lambda failure: failure["known"])[:_FAILURES_SHOWN]
    ops = [op for op in OPS if any(op in backend["ops"] for backend in results["backends"].values())]
    template = environment.get_template("page.html")
    return template.render(results=results, ops=ops, failures=shown, wording=wording, rows=_rows)


def _rows(detail: Record) -> Iterator[dict[str, Any]]:
    """A detail's elements, a row of the output at a time."""
    shape, wrong = tuple(detail["shape"]), set(detail["wrong"])
    width = 16 if not shape or shape[-1] > _WIDEST_ROW else shape[-1]
    for first in range(0, len(detail["actual"]), width):
        places = range(first, min(first + width, len(detail["actual"])))
        cells = [
            {
                "expected": detail["expected"][at],
                "actual": detail["actual"][at],
                "wrong": at in wrong,
                "operands": ", ".join(operand["values"][at] for operand in detail["inputs"]),
            }
            for at in places
        ]
        yield {"index": spell_index(detail["start"] + first, shape), "cells": cells}
