"""A constant output, and a wrong index into each input, for every operator: can its data tell?"""

from collections.abc import Sequence

import numpy as np

from opsweep.selfcheck.fault import Fault, Kind, Override
from opsweep.selfcheck.faults.building_blocks import right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import OPERATORS, SIGNATURES

KIND = Kind("every operator")


def _constant_output(case: Case, inputs: Sequence[Array]) -> Array:
    output = right(case, inputs)
    return np.resize(output.ravel()[:1], output.shape)


def _wrong_index(operand: int) -> Override:
    def override(case: Case, inputs: Sequence[Array]) -> Array:
        return right(
            case, [np.roll(values, -1) if at == operand else values for at, values in enumerate(inputs)]
        )

    return override


for _op, _signatures in SIGNATURES.items():
    _name = _op.replace("_", "-")
    KIND.faults.append(
        Fault(
            f"{_name}-is-constant",
            KIND.name,
            "Every element repeats the first.",
            _constant_output,
            ops=(_op,),
        )
    )
    KIND.faults += [
        Fault(
            f"{_name}-misreads-input-{operand}",
            KIND.name,
            f"Input {operand} is read one element too far on.",
            _wrong_index(operand),
            ops=(_op,),
            any_inputs=True,
        )
        for operand in range(max(map(len, _signatures)))
        if operand not in (*OPERATORS[_op].scalar_inputs, *OPERATORS[_op].unread_inputs)
    ]
