"""The references: a file for each kind of operator, named as its definition's is, and a line here."""

from collections.abc import Sequence

from opsweep_cases.kinds import gathered
from opsweep_references.conventions import InForce
from opsweep_references.reads import Array
from opsweep_references.reference import Params, Reference

REFERENCES: dict[str, Reference] = gathered(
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


def evaluate(
    op: str, inputs: Sequence[Array], params: Params | None = None, conventions: InForce | None = None
) -> Array:
    """The nominal output of one case."""
    reference, case = REFERENCES[op], (params or {}, conventions or {})
    shape = reference.output_shape(tuple(values.shape for values in inputs), *case)
    return reference.expect(inputs, *case).nominal.reshape(shape)
