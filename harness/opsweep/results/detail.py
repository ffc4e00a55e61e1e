"""The elements of one wrong output, as text, for a report to lay out."""

from typing import Any

import numpy as np

from opsweep.batch import Batch
from opsweep.elements import spell_elements
from opsweep.verdicts import Outcome
from opsweep_references.rules import Rule

MAX_ELEMENTS = 256


def detail_of(batch: Batch, number: int, outcome: Outcome) -> dict[str, Any]:
    """All of a small output; of a larger one, some whole rows from the first wrong element on."""
    assert outcome.actual is not None
    assert outcome.wrong is not None
    reads, dtype, rule_op, rule_params = batch.expectations[number]
    start, stop = 0, reads.size
    if reads.size > MAX_ELEMENTS:
        row = reads.shape[-1] if reads.shape[-1] <= MAX_ELEMENTS else 16
        start = int(outcome.wrong[0]) // row * row
        stop = min(start + MAX_ELEMENTS // row * row, reads.size)
    maps = reads.between(start, stop)
    operands = [batch.inputs.flat(number, operand)[index_map] for operand, index_map in enumerate(maps)]
    rule, actual = Rule(rule_op, rule_params, batch.conventions), outcome.actual[start:stop]
    return {
        "shape": reads.shape,
        "dtype": dtype,
        "start": start,
        "expected": spell_elements(rule.result(operands)),
        "actual": spell_elements(actual),
        "wrong": np.asarray(rule.wrong(operands, actual)).tolist(),
        "inputs": [
            {"reads": index_map.tolist(), "values": spell_elements(values)}
            for index_map, values in zip(maps, operands, strict=True)
        ],
    }
