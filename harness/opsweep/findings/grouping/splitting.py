"""Cuts one operator's failures into parts that are each unlikely to have two causes."""

from collections.abc import Callable, Iterator

import numpy as np

from opsweep.findings.grouping.clauses import Cases, OneOf
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause
from opsweep.findings.grouping.learning import split_by_clause
from opsweep.findings.population import Population
from opsweep.judging.symptoms import Symptom
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype

Heaps = dict[Symptom, Array]  # rows of failures

FLOAT_CLASS = 0
# Where this share of a trigger's cases give wrong values, another kind of wrong value needs no other cause.
_CERTAIN = 0.8


def parts_of(fitter: ClauseFitter, op: str, heaps: Heaps) -> Iterator[tuple[Symptom, FittedClause]]:
    """By symptom, the commonest first, then by trigger, and then by type."""
    population, passes = fitter.population, fitter.passes_of([op])
    left = dict(heaps)
    while left:
        symptom = max(left, key=lambda symptom: len(left[symptom]))
        rows = left.pop(symptom)
        is_whole = symptom.is_telling and symptom.verdict != "wrong-value"
        for part in [rows] if is_whole else split_by_clause(population, rows, passes):
            if symptom.verdict != "wrong-value":
                yield symptom, fitter.fit(part)
                continue
            for fit in _by_type(fitter, fitter.fit(part)):
                is_certain = len(fit.rows) >= _CERTAIN * fit.covered
                strays = take(population, left, symptom, fit.within) if is_certain else []
                yield (
                    symptom,
                    fitter.fit(np.concatenate([fit.rows, *strays])) if strays else fit,
                )


def take(population: Population, heaps: Heaps, like: Symptom, chosen: Callable[[Cases], int]) -> list[Array]:
    """Removes some of the failures with this symptom, or of a wrong value with any kind."""
    taken = []
    for symptom in [
        symptom for symptom in heaps if symptom == like or symptom.verdict == like.verdict == "wrong-value"
    ]:
        cases = Cases(population, heaps.pop(symptom))
        if subset := chosen(cases):
            taken.append(cases.rows_of(subset))
        if subset != cases.every:
            heaps[symptom] = cases.rows_of(cases.every ^ subset)
    return taken


def type_class(dtype: str) -> int:
    """Integers of one width share their kernels, and 16-bit floats borrow those of float32."""
    return FLOAT_CLASS if dtype in FLOATS else numpy_dtype(dtype).itemsize


def _by_type(fitter: ClauseFitter, fit: FittedClause) -> list[FittedClause]:
    """Any list of dtypes makes a short trigger, even if each of them fails for a reason of its own."""
    population, rows = fitter.population, fit.rows
    classes = np.array(list(map(type_class, population.words["dtype"])))[population.codes("dtype", rows)]
    names_dtypes = any(isinstance(test, OneOf) and test.field == "dtype" for test in fit.clause)
    if not names_dtypes or classes.min() == classes.max():
        return [fit]
    return [fitter.fit(rows[classes == each]) for each in np.unique(classes)]
