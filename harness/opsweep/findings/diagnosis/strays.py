"""Finds the failures that have joined a fault by chance."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from opsweep.findings.diagnosis.differences import in_dtype
from opsweep.findings.diagnosis.evidence import MAX_ELEMENTS
from opsweep.findings.diagnosis.trials import Trials
from opsweep.findings.population import Population
from opsweep_cases.case import Case
from opsweep_cases.case_list import configuration_of
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import OPERATORS, dtype_of
from opsweep_cases.parameters import Dtype

_RUNS = 40


def with_passing_shapes(suspects: Mapping[int, Case], smallest: Case, trials: Trials) -> list[int]:
    """Those whose shapes pass in the smallest case's dtype and data, if most do. Raises OutOfTime."""
    twins = (
        (row, twin)
        for row, case in suspects.items()
        if configuration_of(case).elements <= MAX_ELEMENTS
        for twin in in_dtype(replace(case, data=smallest.data, literals=()), dtype_of(smallest))
    )
    trials.allow(_RUNS)
    passes = {row: trials.run(twin).outcome.verdict == "pass" for row, twin in islice(twins, _RUNS)}
    # One that was not run goes with the majority.
    return (
        [row for row in suspects if passes.get(row, True)] if 2 * sum(passes.values()) > len(passes) else []
    )


def of_kernels_spared(
    population: Population, failures: Mapping[int, Case], lesser: Collection[int], smallest: Case
) -> list[int]:
    """Those of operators that ran in the smallest case's dtype and kind of data, and failed less or not."""
    dtype, rows = dtype_of(smallest), np.flatnonzero(population.passes)
    alike = rows[population.among("dtype", [dtype], rows) & population.among("data", [smallest.data], rows)]
    own = {row: case for row, case in failures.items() if dtype_of(case) == dtype}
    ran = (*map(population.case, alike.tolist()), *own.values())
    struck = (smallest, *(case for row, case in own.items() if row not in lesser))
    spared = {*map(_kernel, ran)} - {*map(_kernel, struck)}
    return [row for row, case in failures.items() if _kernel(case) in spared]


def _kernel(case: Case) -> tuple[str, ...]:
    """A cast has code of its own for each target."""
    targets = (each.name for each in OPERATORS[case.op].parameters if isinstance(each, Dtype))
    return case.op, *map(case.params.__getitem__, targets)


def of_another_kind_of_number(failures: Mapping[int, Case], smallest: Case, trials: Trials) -> list[int]:
    """Integers beside floats, or the reverse, unless its values fail there too. Raises OutOfTime."""
    is_float = dtype_of(smallest) in FLOATS
    others = {
        row: dtype for row, case in failures.items() if ((dtype := dtype_of(case)) in FLOATS) != is_float
    }
    twins = (twin for dtype in dict.fromkeys(others.values()) for twin in in_dtype(smallest, dtype))
    trials.allow(_RUNS)
    is_shared = any(trials.run(twin).outcome.verdict == trials.symptom.verdict for twin in twins)
    return [] if is_shared else list(others)
