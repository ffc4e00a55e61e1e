"""Says how an output is wrong, where the data proves it.

A case is run on several seeds. An explanation counts only if it gives every element of every run.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis.evidence import FEWEST_WRONG, MAX_ELEMENTS, Diagnosis, Evidence, gather
from opsweep.findings.diagnosis.wrong_arithmetic import named_mistakes, other_computations, own_mistakes
from opsweep.findings.diagnosis.wrong_places import misread, untouched, unwritten
from opsweep.findings.population import Population
from opsweep.findings.probe import Probe
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array


def diagnosis_of(probe: Probe, population: Population, rows: Array, smallest: Case) -> str | None:
    """Of a finding. It names the operator for which it was proved, if that could not be done for them all."""
    ops = population.values("op", rows)
    # Special values may meet a second fault, which no one computation explains with the first.
    is_alike = population.among("data", [smallest.data], rows)
    if population.values("op", rows[is_alike]) == ops:
        rows = rows[is_alike]

    def diagnosis_in(op: str) -> Diagnosis | None:
        return diagnose_some(population, rows[population.among("op", [op], rows)], probe)

    found = diagnosis_in(smallest.op)
    if found is None or found.about != "arithmetic":
        # An index reads best in the case that the reader has before them.
        with suppress(OutOfTime):
            own = None if smallest.literals else diagnose(probe, smallest)
            # On an element or two, many a computation fits that a larger case has just ruled out.
            is_weak = own and own.about == "arithmetic" and population.elements[rows].max() > 1
            found = found if is_weak else own or found
    found = found or next(filter(None, map(diagnosis_in, [op for op in ops if op != smallest.op][:1])), None)
    if found is None:
        return None
    # What fits a small case may do so by chance, as a diagonal that is one off does on two rows.
    larger = _samples(population, rows[population.among("op", [found.op], rows)])[1:]
    if any(is_ruled_out(probe, each, found) for each in (smallest, *larger)):
        return None
    rest = (diagnosis_in(op) for op in ops if op != found.op)
    is_general = found.is_about_place or all(each and each.kind == found.kind for each in rest)
    return found.text if is_general else f"in {found.op}: {found.text}"


def _samples(population: Population, rows: Array) -> list[Case]:
    """A small case, which reads best, and then one with enough elements to rule chance out."""
    sizes = population.elements[rows]
    rows, sizes = rows[sizes <= MAX_ELEMENTS], sizes[sizes <= MAX_ELEMENTS]
    if not len(rows):
        return []
    samples = [rows[np.argmin(np.abs(np.log((sizes + 1) / target)))] for target in (8, 1000)]
    return list(map(population.case, dict.fromkeys(samples)))


def diagnose_some(population: Population, rows: Array, probe: Probe) -> Diagnosis | None:
    try:
        return next(filter(None, (diagnose(probe, case) for case in _samples(population, rows))), None)
    except OutOfTime:
        return None


def diagnose(probe: Probe, case: Case) -> Diagnosis | None:
    """Raises OutOfTime."""
    evidence = gather(probe, case)
    if evidence is None:
        return None
    # First, since any byte but 0 reads as true, and so fits many a computation of booleans.
    if probe.backend.spec.fill_memory and (found := unwritten(evidence)):
        return found._replace(op=case.op)
    with np.errstate(all="ignore"):
        if evidence.wrong.sum() >= FEWEST_WRONG:
            # The explanations come simplest first, and any that fits gives these very outputs.
            for text in other_computations(evidence):
                return Diagnosis(text, text, "arithmetic", case.op, text in _own_mistakes(probe, case))
        found = misread(evidence) or untouched(evidence) or _odd_operands(evidence)
    return found and found._replace(op=case.op)


def _own_mistakes(probe: Probe, case: Case) -> set[str]:
    return {each.text for each in own_mistakes(case, probe.in_force(case))}


def is_ruled_out(probe: Probe, case: Case, diagnosis: Diagnosis) -> bool:
    """Whether a computation that explains another case of a finding does not give this one's output."""
    if diagnosis.about != "arithmetic" or diagnosis.op != case.op:
        return False
    if diagnosis.is_for_params and diagnosis.text not in _own_mistakes(probe, case):
        return True
    try:
        evidence = gather(probe, case)
    except OutOfTime:
        return False
    if evidence is None:
        return False
    with np.errstate(all="ignore"):
        named = [each for each in named_mistakes(evidence) if each.text == diagnosis.text]
        return bool(named) and not any(map(evidence.explained_by, named))


_ODDITIES: dict[str, Callable[[Array], Array]] = {
    "NaN": np.isnan,
    "infinite": np.isinf,
    "NaN or infinite": lambda values: ~np.isfinite(values),
    "zero": lambda values: values == 0,
}


def _odd_operands(evidence: Evidence) -> Diagnosis | None:
    if evidence.case.data != "special" or evidence.wrong.sum() < 3 * FEWEST_WRONG:
        return None
    operands = map(np.stack, zip(*(each.operands for each in evidence.expected), strict=True))
    floats = [values.astype(np.float64) for values in operands if values.dtype != bool]
    for name, test in _ODDITIES.items():
        odd = np.asarray(np.logical_or.reduce([test(values) for values in floats]))
        # Only if most elements are not like that could the claim have been false.
        if odd[evidence.wrong].all() and odd.mean() < 0.5:
            return Diagnosis(name, f"wrong only where an operand is {name}", "operands")
    return None
