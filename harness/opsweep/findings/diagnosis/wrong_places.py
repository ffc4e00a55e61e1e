"""Looks for outputs that read the wrong input elements, or that were not computed at all."""

from collections.abc import Sequence
from math import prod

import numpy as np

from opsweep.driver.heap_settings import is_filling
from opsweep.findings.diagnosis.evidence import FEWEST_WRONG, Diagnosis, Evidence
from opsweep.judging.elements import spell_element, spell_index
from opsweep.text import counted
from opsweep_cases.operators import input_names
from opsweep_references.by_element import ElementWise, OfElements, Rule

_MAX_READ_CANDIDATES = 200_000


def misread(evidence: Evidence) -> Diagnosis | None:
    """The input elements that give one wrong output on every seed, if just one set of them does."""
    position = int(np.argmax(evidence.wrong.sum(axis=0) >= evidence.wrong.sum(axis=0).max() * 0.5))
    actual = evidence.actual[:, position]
    if evidence.wrong[:, position].sum() < FEWEST_WRONG or len(np.unique(actual)) < 2:
        return None
    case, reference = evidence.case, evidence.reference
    if not isinstance(reference, ElementWise):
        return None
    maps = reference.maps(evidence.inputs[0], case.params, evidence.conventions, np.array([position]))
    rule = reference.rule(reference.rule_params(case.params), evidence.conventions)
    right = [index_map.item() for index_map in maps]
    everywhere = [range(prod(shape)) for shape in case.shapes]
    one_moved = [
        [*[[i] for i in right[:k]], everywhere[k], *[[i] for i in right[k + 1 :]]] for k in range(len(right))
    ]
    for searches in (one_moved, [everywhere]):
        affordable = [choices for choices in searches if prod(map(len, choices)) <= _MAX_READ_CANDIDATES]
        found = [
            reads for choices in affordable for reads in _reads_that_fit(evidence, rule, position, choices)
        ]
        if len(found) == 1:
            moved = zip(input_names(case), case.shapes, found[0], right, strict=False)
            parts = [
                f"{n}{spell_index(used, s)}, not {n}{spell_index(due, s)}"
                for n, s, used, due in moved
                if used != due
            ]
            text = f"in {case.id}, output {spell_index(position, evidence.shape)} used {', and '.join(parts)}"
            return Diagnosis("misread", text, "place")
        if found:
            break
    return None


def _reads_that_fit(
    evidence: Evidence, rule: Rule, position: int, choices: Sequence[Sequence[int]]
) -> list[list[int]]:
    reads = np.stack(np.meshgrid(*choices, indexing="ij"), axis=-1).reshape(-1, len(choices))
    for inputs, actual in zip(evidence.inputs, evidence.actual[:, position : position + 1], strict=True):
        operands = [values.ravel()[reads[:, operand]] for operand, values in enumerate(inputs)]
        reads = np.delete(reads, OfElements(rule, operands).wrong(actual.repeat(len(reads))), axis=0)
    fitting: list[list[int]] = reads.tolist()
    return fitting


def unwritten(evidence: Evidence) -> Diagnosis | None:
    """For a worker whose new memory is filled."""
    if not is_filling(evidence.actual[evidence.wrong]) or not _is_often_wrong(evidence):
        return None
    return Diagnosis("unwritten", f"{_wrong_elements_are(evidence)} memory that nothing wrote", "place")


def untouched(evidence: Evidence) -> Diagnosis | None:
    """Elements that hold one value whatever the inputs are."""
    values = np.ascontiguousarray(evidence.actual[:, evidence.wrong.any(axis=0)])
    bits = values.view(f"u{values.itemsize}")
    if not _is_often_wrong(evidence) or (bits != bits[0, 0]).any() or evidence.case.data != "ordinary":
        return None
    text = f"{_wrong_elements_are(evidence)} {spell_element(values[0, :1])} whatever the inputs"
    return Diagnosis("constant", text, "place")


def _is_often_wrong(evidence: Evidence) -> bool:
    return bool(evidence.wrong.any(axis=1).sum() >= FEWEST_WRONG)


def _wrong_elements_are(evidence: Evidence) -> str:
    places = np.asarray(evidence.wrong.any(axis=0))
    width = evidence.shape[-1] if evidence.shape else 1
    rows, count = places.reshape(-1, width), int(places.sum())
    if places.all():
        which = "all elements" if count > 1 else "the output"
    elif len(rows) > 1 and (rows == rows[0]).all() and rows[0, -rows[0].sum() :].all():
        which = f"{_the_last(count := int(rows[0].sum()))} of each row"
    else:
        which = _the_last(count) if places[-count:].all() else counted(count, "element")
    return f"in {evidence.case.id}, {which} {'is' if count == 1 else 'are'}"


def _the_last(count: int) -> str:
    return "the last element" if count == 1 else f"the last {count} elements"
