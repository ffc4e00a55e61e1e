"""`opsweep show ID`: a case's traits, inputs and expected output."""

import numpy as np

from opsweep.backends.geometry import spell_slice
from opsweep.commands import Parser, UsageError
from opsweep_cases.case import CaseError
from opsweep_cases.data.inputs import Inputs
from opsweep_cases.dtypes import Array
from opsweep_cases.graphs.listing import graph_lines
from opsweep_cases.operators import OPERATORS
from opsweep_cases.operators.chain import slices_of
from opsweep_cases.parse import parse_case
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.of_cases import traits_of
from opsweep_references.operators import evaluate


def main(arguments: list[str]) -> int:
    parser = Parser(prog="opsweep show", description="Print a case's traits, inputs and expected output.")
    parser.add_argument("id", help="such as add/float32/1x3,3x1")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    options = parser.parse_args(arguments)
    try:
        case = parse_case(options.id)
    except CaseError as error:
        raise UsageError(str(error)) from None
    inputs = Inputs([case], options.seed).of(0)
    expected = evaluate(case.op, inputs, case.params)
    print(case.id)
    if slices := slices_of(case):
        print("x" + "".join(map(spell_slice, slices)))
    is_graph = OPERATORS[case.op].has_nodes
    for line in graph_lines(case) if is_graph else (f"{key} = {own}" for key, own in case.params.items()):
        print(line)
    print("traits: " + ", ".join(_spell_traits(traits_of(case))))
    for number, values in enumerate(inputs):
        _print_tensor(f"input {number}", values)
    _print_tensor("expected", expected)
    return 0


def _spell_traits(traits: Traits) -> list[str]:
    """As the conditions of a known failure spell them."""
    return [
        name if value is True else f"{name} = {value}" for name, value in traits.items() if value is not False
    ]


def _print_tensor(name: str, values: Array) -> None:
    print(f"\n{name}: {values.dtype}, shape {values.shape}")
    print(np.array2string(values, max_line_width=110, separator=", ", floatmode="unique"))
