"""Finds the failures that have joined a fault of shapes by chance."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from opsweep.findings.diagnosis.differences import in_dtype
from opsweep.findings.diagnosis.evidence import MAX_ELEMENTS
from opsweep.findings.diagnosis.trials import Trials
from opsweep_cases.case import Case
from opsweep_cases.case_list import configuration_of
from opsweep_cases.operators import dtype_of

_RUNS = 40


def strays_among(suspects: Mapping[int, Case], smallest: Case, trials: Trials) -> list[int]:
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
