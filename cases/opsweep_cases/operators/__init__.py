"""The operators: a file for each kind, and a line here."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from opsweep_cases.case import Case, Shape, Signature
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.definition import Operator, Step
from opsweep_cases.kinds import gathered

OPERATORS: dict[str, Operator] = gathered(
    __name__,
    "binary",
    "where",
    "prelu",
    "slice",
    "arm",
    "chain",
    "movement",
    "reduce",
    "along_axis",
    "pool",
    "conv",
    "resize",
    "cast",
    "quantize",
    "requantize",
    "clip",
    "remainders",
    "logic",
    "variadic",
    "gather",
    "by_elements",
    "by_tuples",
    "one_hot",
    "topk",
    "reshaping",
    "repeating",
    "assembling",
    "range",
    "products",
    "softmax",
    "norms",
    "unary",
    "activations",
    "graph",
)
OPS = tuple(OPERATORS)
FIRST_OPS = tuple(op for op in OPS if OPERATORS[op].edition == FIRST_EDITION)
KINDS = {
    kind: tuple(op for op in OPS if OPERATORS[op].kind == kind)
    for kind in dict.fromkeys(operator.kind for operator in OPERATORS.values())
}
OP_NAMES = (*OPS, *KINDS)  # what `ops_named` takes
SIGNATURES = {op: operator.signatures for op, operator in OPERATORS.items()}
# Each with its wording.
DATA_KINDS = {
    "ordinary": "ordinary data",
    "special": "special values",
    "edges": "integer edges",
    "near": "near-equal operands",
    "ties": "rounding ties",
    **{kind: text for operator in OPERATORS.values() for kind, text in operator.data_words.items()},
}

T = TypeVar("T")


def ops_named(names: Iterable[str]) -> tuple[str, ...]:
    """Each name is an operator's, or a kind's."""
    return tuple(dict.fromkeys(op for name in names for op in KINDS.get(name, (name,))))


def main_dtype(op: str, dtypes: Signature) -> str:
    return dtypes[OPERATORS[op].main_input]


def dtype_of(case: Case) -> str:
    """Its main one."""
    return main_dtype(case.op, case.dtypes)


def output_shape(case: Case) -> Shape:
    return OPERATORS[case.op].output_shape(case.shapes, case.params)


def output_dtype(case: Case) -> str:
    return OPERATORS[case.op].output_dtype(case.dtypes, case.params)


def input_names(case: Case) -> Sequence[str]:
    return OPERATORS[case.op].input_names(case.dtypes, case.params)


def steps_of(case: Case) -> Sequence[Step]:
    return OPERATORS[case.op].steps(case)


def nodes_of(case: Case) -> Sequence[Case]:
    """Of a graph, each as a case without a proper id. Any other case is its own only node."""
    return [step.case for step in steps_of(case)] if OPERATORS[case.op].has_nodes else (case,)


def run_steps(case: Case, inputs: Sequence[T], apply: Callable[[Case, Sequence[T]], T]) -> T:
    """Takes a case apart for a backend that knows one operator at a time."""
    return all_outputs(case, inputs, apply)[0]


def all_outputs(case: Case, inputs: Sequence[T], apply: Callable[[Case, Sequence[T]], T]) -> list[T]:
    """As `run_steps`, with the outputs that are not judged after the one that is."""
    values = list(inputs)
    for step, sources in steps_of(case):
        values.append(apply(step, [values[source] for source in sources]))
    return [values[number] for number in OPERATORS[case.op].output_values(case)]
