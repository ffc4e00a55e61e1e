"""The elements of one wrong output, as text, for a report to lay out.

A tensor is seen as rows: its last axis runs across, and all the others down. Where only part of one is kept,
"at" lists the flat indices of that part.
"""

from collections.abc import Sequence
from math import ceil, prod
from typing import Any

import numpy as np

from opsweep.judging.batch import Batch
from opsweep.judging.elements import spell_elements
from opsweep.verdicts import Outcome
from opsweep_cases.case import Shape
from opsweep_cases.dtypes import Array
from opsweep_cases.graphs.listing import graph_lines
from opsweep_cases.operators import OPERATORS, input_names
from opsweep_references.reads import CHUNK
from opsweep_references.ulp import is_float, ordinal

MAX_ELEMENTS = 256
# For one input. Past this, each output element keeps the first and the last of those that it reads.
_MAX_READS = 1024
_WINDOW_ROWS, _WINDOW_COLUMNS = 6, 8
_MAX_FURTHER = 64
_HEAT_ROWS, _HEAT_COLUMNS = 32, 96
# The judge keeps at least this many wrong positions.
_MAX_HEAT_POSITIONS = 1 << 20


def detail_of(batch: Batch, number: int, outcome: Outcome) -> dict[str, Any]:
    """All of a small output; of a larger one, the part around the first wrong element, and a heat map."""
    assert outcome.actual is not None
    assert outcome.wrong is not None
    case = batch.cases[number]
    shape, size = batch.plan.output_shapes[number], len(outcome.actual)
    is_whole = size <= MAX_ELEMENTS
    at = np.arange(size) if is_whole else _window(shape, int(outcome.wrong[0]))
    inputs, expected, actual = batch.inputs.of(number), batch.expected(number, at), outcome.actual[at]
    sources = batch.reference.sources(inputs, case.params, batch.conventions, at)
    return {
        "shape": shape,
        "dtype": batch.output_dtypes[number],
        "at": None if is_whole else at.tolist(),
        "expected": spell_elements(expected.nominal),
        "actual": spell_elements(actual),
        "error": _errors(expected.nominal, actual),
        "error_in_ulp": is_float(actual.dtype),
        "wrong": np.asarray(expected.wrong(actual)).tolist(),
        "inputs": list(map(_input, input_names(case), inputs, sources)),
        "heat": None if is_whole else _heat_map(shape, outcome.wrong),
        **({} if is_whole else _further(batch, number, outcome, at)),
        **({"listing": graph_lines(case)} if OPERATORS[case.op].has_nodes else {}),
    }


def _further(batch: Batch, number: int, outcome: Outcome, shown: Array) -> dict[str, Any]:
    """Some wrong elements outside the window, each with its index and both values."""
    assert outcome.actual is not None
    assert outcome.wrong is not None
    at = np.setdiff1d(outcome.wrong[: _MAX_FURTHER + len(shown)], shown)[:_MAX_FURTHER]
    # Reads are made for all that lies between the first and the last.
    if not (at := at[at < at[:1].sum() + _MAX_HEAT_POSITIONS]).size:
        return {}
    texts = spell_elements(batch.expected(number, at).nominal), spell_elements(outcome.actual[at])
    return {"further": list(zip(at.tolist(), *texts, strict=True)), "wrong_count": len(outcome.wrong)}


def _input(name: str, values: Array, sources: Sequence[Array]) -> dict[str, Any]:
    """Of a large input, only elements that the kept outputs read. One that reads many has a list."""
    room = max(_MAX_READS // len(sources), 2) // 2
    kept = [own if len(own) <= 2 * room else np.concatenate((own[:room], own[-room:])) for own in sources]
    at = None if values.size <= MAX_ELEMENTS else np.unique(np.concatenate(kept))
    counts = list(map(len, sources))
    return {
        "name": name,
        "shape": values.shape,
        "dtype": values.dtype.name,
        "at": None if at is None else at.tolist(),
        "values": spell_elements(values if at is None else values.ravel()[at]),
        "reads": [own.item() if len(own) == 1 else own.tolist() for own in kept],
        **({} if counts == list(map(len, kept)) else {"read_counts": counts}),
    }


def _window(shape: Shape, first_wrong: int) -> Array:
    height, width = prod(shape[:-1]), shape[-1]
    row, column = divmod(first_wrong, width)
    # Reads are made for all that lies between the window's corners, so long rows mean few of them.
    rows = _around(row, min(_WINDOW_ROWS, 1 + CHUNK // width), height)
    return (rows[:, None] * width + _around(column, _WINDOW_COLUMNS, width)).ravel()


def _around(index: int, length: int, extent: int) -> Array:
    start = max(0, min(index - length // 3, extent - length))
    return np.arange(start, min(start + length, extent))


def _errors(expected: Array, actual: Array) -> list[str]:
    """Actual less expected: in ULP for floats. As text, since JavaScript would round 64-bit integers."""
    if not is_float(actual.dtype):
        plain = [side.view(np.uint8) if side.dtype == bool else side for side in (expected, actual)]
        return [str(got - wanted) for wanted, got in zip(*(side.tolist() for side in plain), strict=True)]
    with np.errstate(invalid="ignore"):
        nans = (np.isnan(expected).astype(int) + np.isnan(actual)).tolist()
    steps = zip(ordinal(expected).tolist(), ordinal(actual).tolist(), nans, strict=True)
    return [(str(got - wanted), "NaN", "0")[nan_count] for wanted, got, nan_count in steps]


def _heat_map(shape: Shape, wrong: Array) -> dict[str, Any]:
    """A digit for each tile: 0 if none of its elements is wrong, 9 if all are, 1 to 8 for the share."""
    height, width = prod(shape[:-1]), shape[-1]
    down, across = ceil(height / _HEAT_ROWS), ceil(width / _HEAT_COLUMNS)
    sizes = np.outer(_tile_lengths(height, down), _tile_lengths(width, across))
    wrong = wrong[:_MAX_HEAT_POSITIONS]
    tiles = wrong // width // down * sizes.shape[1] + wrong % width // across
    counts = np.bincount(tiles, minlength=sizes.size).reshape(sizes.shape)
    digits = np.where(counts == sizes, 9, -(-8 * counts // sizes))
    return {
        "tile": [down, across],
        "rows": ["".join(map(str, row)) for row in digits.tolist()],
        "counted_until": int(wrong[-1]) if len(wrong) == _MAX_HEAT_POSITIONS else None,
    }


def _tile_lengths(extent: int, step: int) -> Array:
    return np.minimum(step, extent - np.arange(0, extent, step))
