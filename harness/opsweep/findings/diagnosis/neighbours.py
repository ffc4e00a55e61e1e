"""What passed around a finding: the most similar passing case, and a map by pairs of shapes."""

from typing import Any

import numpy as np

from opsweep.findings.population import Population
from opsweep_cases.case import PLAIN, Case, Shape
from opsweep_cases.dtypes import Array
from opsweep_cases.ids import spell_shapes
from opsweep_cases.operators import OPERATORS, dtype_of
from opsweep_cases.traits.of_cases import traits_of

_MAX_MAP_SIDE = 32


def _alike(population: Population, case: Case, rows: Array) -> Array:
    for field, word in (("op", case.op), ("dtype", dtype_of(case)), ("data", case.data)):
        # Where nothing passed in this dtype, the nearest pass is in another.
        if (narrower := population.among(field, [word], rows)).any():
            rows = rows[narrower]
        elif field == "op":
            return rows[:0]
    return rows


def most_similar(population: Population, case: Case, rows: Array) -> Case | None:
    """Of these rows, and of the same operator."""
    if not len(rows := _alike(population, case, rows)):
        return None
    configurations, traits = population.configuration[rows], traits_of(case)
    differences = np.sum(
        [
            column[configurations] != population.code_of(name, traits)
            for name, column in population.by_configuration.items()
        ],
        axis=0,
    )
    return population.case(int(rows[np.lexsort((population.elements[rows], differences))[0]]))


def shape_map(population: Population, failing: Array) -> dict[str, Any] | None:
    """For the operator and dtype with the most of these failures."""
    cells = population.codes("op", failing) * 100 + population.codes("dtype", failing)
    case = population.case(failing[np.argmax(cells == np.bincount(cells).argmax())])
    if not OPERATORS[case.op].has_shape_map or case.dtypes in OPERATORS[case.op].onnx_signatures:
        return None
    own = set(failing.tolist())
    marks: dict[tuple[Shape, ...], str] = {}
    for row in _alike(population, case, np.arange(len(population.configuration))).tolist():
        configuration = population.configurations[population.configuration[row]]
        if len(configuration.shapes) == len(case.shapes) and (configuration.variant == PLAIN or row in own):
            mark = "x" if row in own else "." if population.passes[row] else "o"
            marks[configuration.shapes] = max(mark, marks.get(configuration.shapes, ""))
    # Of the shapes that can meet the smallest failure's, the simplest.
    anchor = min(
        (pair for pair, mark in marks.items() if mark == "x"),
        key=lambda pair: sorted(map(_order, pair))[::-1],
    )
    sides = []
    for side in (0, 1):
        partners = sorted({pair[side] for pair in marks if pair[1 - side] == anchor[1 - side]}, key=_order)
        near = [shape for shape in partners if set(shape) <= {1, *anchor[0], *anchor[1]}]
        chosen = near if len(near) >= _MAX_MAP_SIDE // 2 else partners
        sides.append(sorted({*chosen[: _MAX_MAP_SIDE - 1], anchor[side]}, key=_order))
    left, right = sides
    if len(left) == len(right) == 1:
        return None
    return {
        "op": case.op,
        "dtype": dtype_of(case),
        "left": [spell_shapes([shape]) for shape in left],
        "right": [spell_shapes([shape]) for shape in right],
        "rows": ["".join(marks.get((a, b), " ") for b in right) for a in left],
    }


def _order(shape: Shape) -> tuple[int, Shape]:
    return len(shape), shape
